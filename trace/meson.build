# SQLite is left for each user of this library to link: the recorder needs a private copy.
trace_lib = static_library('trace',
  files(
    'amend.c',
    'api.c',
    'database.c',
    'id_map.c',
    'reader.c',
    'records.c',
    'source_file.c',
    'settings.c',
    'shell_word.c',
    'utf8.c',
    'writer.c',
  ),
  embed.process('schema.sql'),
  include_directories: root,
  dependencies: sqlite.partial_dependency(compile_args: true),
  pic: true)
