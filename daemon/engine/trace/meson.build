trace_sources = files(run_command(list_sources, meson.current_source_dir(), '', check: true).stdout().split())
trace_uses = [base_dep, libm_dep]
trace_dep = declare_dependency(
  link_with: static_library('trace', trace_sources,
    dependencies: trace_uses,
  ),
  dependencies: trace_uses,
)
