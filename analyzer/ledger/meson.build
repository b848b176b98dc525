analyzer_sources += files(
  'by_range.c',
  'causes.c',
  'crossings.c',
  'ledger.c',
  'pairs.c',
  'spans.c',
  'steady.c',
  'sweep.c',
  'window.c',
)
