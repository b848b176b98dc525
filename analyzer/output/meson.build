analyzer_sources += files(
  'json.c',
  'json_values.c',
  'summary_table.c',
  'table.c',
  'terminal.c',
  'text.c',
  'text_findings.c',
  'text_tables.c',
)
