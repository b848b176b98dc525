analyzer_sources += files(
  'error.c',
  'format.c',
  'memory.c',
  'statistics.c',
)
