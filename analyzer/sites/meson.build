analyzer_sources += files(
  'assign.c',
  'binary.c',
  'lines.c',
  'load.c',
  'origin.c',
  'resolve.c',
  'source.c',
  'stack.c',
  'stackless.c',
)
analyzer_deps += [dependency('libdw'), dependency('libelf')]
