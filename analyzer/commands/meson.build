command_sources = files(
  'destination.c',
  'export.c',
  'help.c',
  'import.c',
  'inputs.c',
  'main.c',
  'options.c',
  'spelling.c',
)

gapprof = executable('gapprof', command_sources, dependencies: analyzer, install: true)
