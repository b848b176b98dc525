if not get_option('tests')
  subdir_done()
endif

cmocka = dependency('cmocka', required: false)
if not cmocka.found()
  message('cmocka was not found, so the tests are left out')
  subdir_done()
endif

subdir('unit')
if has_recorder
  subdir('doubles')
  subdir('recorder')
endif
subdir('fuzz')
