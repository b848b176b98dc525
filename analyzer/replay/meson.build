analyzer_sources += files(
  'calendar.c',
  'order.c',
  'pace.c',
  'price.c',
  'replay.c',
  'sample.c',
  'script.c',
  'transcribe.c',
  'unwait.c',
)
