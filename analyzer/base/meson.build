analyzer_sources += files(
  'error.c',
  'format.c',
  'memory.c',
  'order.c',
  'progress.c',
  'statistics.c',
)
