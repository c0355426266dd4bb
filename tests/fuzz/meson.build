if cc.get_id() != 'clang' or not get_option('b_sanitize').contains('address')
  subdir_done()
endif

fuzz_seeds = static_library('fuzz-seeds', 'seeds.c', dependencies: base_dep)
# Each target, and how many inputs take it a few seconds.
foreach name, runs : {'ring': 5000, 'hello': 20000, 'viewer': 2000, 'chunk': 10000}
  test('fuzz-' + name,
    executable('fuzz-' + name, name + '.c',
      link_args: '-fsanitize=fuzzer',
      link_whole: fuzz_seeds,
      dependencies: [profd_dep, forge_dep],
    ),
    args: ['-seed=1', '-runs=@0@'.format(runs), '-timeout=60'],
    suite: 'fuzz',
    timeout: 300,
  )
endforeach
