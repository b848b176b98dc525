executable('synthetic_trace', 'synthetic_trace.c',
  include_directories: root, link_with: trace_lib, dependencies: sqlite)
