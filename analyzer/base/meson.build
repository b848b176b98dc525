analyzer_sources += files(
  'error.c',
  'format.c',
  'memory.c',
  'names.c',
  'order.c',
  'progress.c',
  'statistics.c',
)
analyzer_deps += cc.find_library('supc++') # the demangler
