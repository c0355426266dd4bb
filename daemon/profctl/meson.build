profctl_sources = files(run_command(list_sources, meson.current_source_dir(), '', check: true).stdout().split())
profctl = executable('profctl', profctl_sources, dependencies: [engine_dep, dependency('ncursesw')], install: true)
