unit_tests = [
  'advice',
  'advice_properties',
  'calibration',
  'comparison',
  'evidence',
  'fixes',
  'format',
  'hazards',
  'link_guess',
  'ledger',
  'ledger_properties',
  'model',
  'reader',
  'replay',
  'rules',
  'script',
  'window',
  'names',
  'report_text',
  'settings',
  'sites',
  'terminal',
]

timeline = declare_dependency(dependencies: [analyzer, cmocka],
  link_with: static_library('timeline', 'timeline.c', 'program.c',
    dependencies: [analyzer, cmocka]))

foreach name : unit_tests
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: timeline),
    suite: 'unit')
endforeach

# The recorder's parts that can be tested outside a traced program.
recorder_tests = {
  'arguments': ['readable.c', 'upload_hash.c'],
  'fork_gate': ['fork_gate.c'],
  'off_cpu': ['off_cpu.c'],
}
foreach name, parts : has_recorder ? recorder_tests : {}
  test(name, executable('test_' + name, 'test_' + name + '.c',
      objects: libgapprof.extract_objects(parts), include_directories: root,
      link_with: [cupti_lib, trace_lib], dependencies: [cuda_headers, cmocka, threads]),
    suite: 'unit')
endforeach
