stream_sources = files(
  'reply.c',
  'subscription.c',
  'subscription_state.c',
)
stream_uses = [headers_of['stream'], query_dep]
stream_dep = declare_dependency(
  link_with: static_library('stream', stream_sources, dependencies: stream_uses),
  dependencies: stream_uses,
)
