stream_sources = files(
  'reply.c',
  'subscription.c',
  'subscription_state.c',
)
stream_uses = [query_dep]
