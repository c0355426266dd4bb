frontend_common = static_library('frontend-common',
  'annotation.c', 'intern.c', 'range_stack.c', 'thread_names.c', 'wide_text.c',
  c_args: client_args,
  include_directories: [public_inc, support_inc],
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
frontend_common_inc = [include_directories('.'), support_inc]
frontend_common_dep = declare_dependency(
  link_with: frontend_common,
  include_directories: frontend_common_inc,
)
