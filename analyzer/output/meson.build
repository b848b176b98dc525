analyzer_sources += files(
  'json_values.c',
  'table.c',
  'terminal.c',
)
