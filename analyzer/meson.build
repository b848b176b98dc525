analyzer_sources = []
analyzer_deps = [sqlite, threads, libm, libdl, dependency('jansson')]

subdir('base')
subdir('model')
subdir('sites')
subdir('ledger')
subdir('calibration')
subdir('replay')
subdir('fixes')
subdir('rules')
subdir('report')
subdir('output')
subdir('import')

analyzer_lib = static_library('analyzer', analyzer_sources,
  include_directories: root, dependencies: analyzer_deps)
analyzer = declare_dependency(link_with: [analyzer_lib, trace_lib],
  include_directories: root, dependencies: analyzer_deps)

subdir('commands')
