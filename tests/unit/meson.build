unit_tests = [
  'comparison',
  'format',
  'ledger',
  'ledger_properties',
  'model',
  'reader',
  'window',
  'names',
  'report_text',
  'settings',
  'sites',
  'terminal',
]

timeline = declare_dependency(dependencies: [analyzer, cmocka],
  link_with: static_library('timeline', 'timeline.c', dependencies: [analyzer, cmocka]))

foreach name : unit_tests
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: timeline),
    suite: 'unit')
endforeach

if has_recorder
  test('arguments', executable('test_arguments', 'test_arguments.c',
      objects: libgapprof.extract_objects('readable.c', 'upload_hash.c'),
      include_directories: root, link_with: [cupti_lib, trace_lib],
      dependencies: [cuda_headers, cmocka]),
    suite: 'unit')
endif
