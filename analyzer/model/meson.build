analyzer_sources += files(
  'events.c',
  'load.c',
  'loader.c',
  'model.c',
  'ranges.c',
  'shapes.c',
  'stacks.c',
)
