analyzer_sources += files(
  'activity.c',
  'diagnostics.c',
  'drafts.c',
  'import.c',
  'linker.c',
  'nsys.c',
  'process.c',
)
analyzer_sources += embed.process('nsys_views.sql')
