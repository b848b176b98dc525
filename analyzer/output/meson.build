analyzer_sources += files(
  'check_output.c',
  'diff_json.c',
  'diff_text.c',
  'calibration_table.c',
  'html.c',
  'html_data.c',
  'html_timeline.c',
  'json.c',
  'json_values.c',
  'perfetto.c',
  'prediction_output.c',
  'summary_table.c',
  'table.c',
  'terminal.c',
  'text.c',
  'text_findings.c',
  'text_tables.c',
  'trace_events.c',
)

subdir('html')
