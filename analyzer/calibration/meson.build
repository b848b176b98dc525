analyzer_sources += files(
  'calibration.c',
  'driver.c',
  'link.c',
  'link_guess.c',
  'measure.c',
  'probes.c',
  'rig.c',
  'store.c',
)
analyzer_sources += embed.process('built_in.json', 'kernels.ptx')
