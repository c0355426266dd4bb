subdir('report')
formats_sources = files(run_command(list_sources, meson.current_source_dir(), '', check: true).stdout().split())
formats_uses = [query_dep, proto_dep, dependency('yajl'), dependency('zlib'), dependency('liblz4'), 
  # Loaded on first use: its dozens of libraries would slow the start of every command.
  dependency('libcurl').partial_dependency(compile_args: true, includes: true),
]
formats_dep = declare_dependency(
  link_with: static_library('formats', formats_sources, report_assets,
    dependencies: formats_uses,
  ),
  dependencies: formats_uses,
)
