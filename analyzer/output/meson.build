analyzer_sources += files(
  'html.c',
  'html_data.c',
  'html_timeline.c',
  'json.c',
  'json_values.c',
  'summary_table.c',
  'perfetto.c',
  'table.c',
  'terminal.c',
  'trace_events.c',
  'text.c',
  'text_findings.c',
  'text_tables.c',
)

subdir('html')
