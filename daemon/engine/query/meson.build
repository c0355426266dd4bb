query_sources = files(run_command(list_sources, meson.current_source_dir(), '', check: true).stdout().split())
query_uses = [store_dep]
query_dep = declare_dependency(
  link_with: static_library('query', query_sources,
    dependencies: query_uses,
  ),
  dependencies: query_uses,
)
