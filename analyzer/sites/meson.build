analyzer_sources += files(
  'assign.c',
  'binary.c',
  'lines.c',
  'load.c',
  'names.c',
  'origin.c',
  'resolve.c',
  'source.c',
  'stack.c',
  'stackless.c',
)
analyzer_deps += [dependency('libdw'), dependency('libelf'), cc.find_library('supc++')]
