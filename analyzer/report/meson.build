analyzer_sources += files(
  'build.c',
  'counted.c',
  'health.c',
  'job.c',
  'ranges.c',
  'report.c',
  'site_table.c',
  'standout.c',
  'summary.c',
  'transfers.c',
  'verdict.c',
)
