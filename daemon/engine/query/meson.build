query_sources = files(
  'caveats.c',
  'columns.c',
  'heap.c',
  'ledger.c',
  'listing.c',
  'locks.c',
  'memory.c',
  'namesakes.c',
  'places.c',
  'question.c',
  'ranking.c',
  'runs.c',
  'scope.c',
  'sql.c',
  'table.c',
  'tree.c',
)
query_uses = [store_dep]
query_dep = declare_dependency(
  link_with: static_library('query', query_sources,
    dependencies: query_uses,
  ),
  dependencies: query_uses,
)
