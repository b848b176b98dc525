unit_tests = [
  'format',
]

foreach name : unit_tests
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: [analyzer, cmocka]),
    suite: 'unit')
endforeach
