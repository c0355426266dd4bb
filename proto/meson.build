msgpack_dep = dependency('msgpack-c', 'msgpack', include_type: 'system')
proto_dep = declare_dependency(
  link_with: static_library('proto', 'message.c',
    include_directories: root_inc,
    dependencies: msgpack_dep,
  ),
  include_directories: root_inc,
  dependencies: msgpack_dep,
)
