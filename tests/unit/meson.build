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
  'sites',
  'terminal',
]

timeline = declare_dependency(dependencies: [analyzer, cmocka],
  link_with: static_library('timeline', 'timeline.c', dependencies: [analyzer, cmocka]))

foreach name : unit_tests
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: timeline),
    suite: 'unit')
endforeach
