executable('actor', 'actor.c', dependencies: program_deps)
test('manual', find_program('run'), args: [meson.project_build_root()], timeout: 600)
