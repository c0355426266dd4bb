if cc.get_id() != 'clang' or not get_option('b_sanitize').contains('address')
  subdir_done()
endif

fuzz_seeds = static_library('fuzz-seeds', 'seeds.c', dependencies: base_dep)
# Each target, and how many inputs take it a few seconds.
fuzz_targets = {
  'ring': 5000, 'hello': 20000, 'viewer': 2000, 'chunk': 10000, 'sampler': 500,
  'chrome': 3000, 'spall': 3000, 'perfetto': 3000, 'outline': 5000,
}
foreach name, runs : fuzz_targets
  imports = name in ['chrome', 'spall', 'perfetto']
  test('fuzz-' + name,
    executable('fuzz-' + name, imports ? 'import.c' : name + '.c',
      c_args: imports ? '-DFUZZED_FORMAT=parser_' + name : [],
      link_args: '-fsanitize=fuzzer',
      link_whole: fuzz_seeds,
      dependencies: imports ? [import_dep, samples_dep] : [profd_dep, forge_dep],
    ),
    # With so many features to weigh, the entropic schedule takes longer than the parsers do.
    args: ['-seed=1', '-runs=@0@'.format(runs), '-timeout=60'] + (imports ? ['-entropic=0'] : []),
    suite: 'fuzz',
    timeout: 300,
  )
endforeach
foreach name, runs : {'trackers': 1000, 'slices': 10000, 'clock_time': 20000, 'conditions': 20000}
  test('fuzz-' + name,
    executable('fuzz-' + name, name + '.c',
      link_args: '-fsanitize=fuzzer',
      link_whole: fuzz_seeds,
      dependencies: analysis_dep,
    ),
    args: ['-seed=1', '-runs=@0@'.format(runs), '-timeout=60'],
    suite: 'fuzz',
    timeout: 300,
  )
endforeach
test('fuzz-unwind',
  executable('fuzz-unwind', 'unwind.c', '../../client/core/unwind/call_frame.c', '../../client/core/unwind/eh_frame.c',
    link_args: '-fsanitize=fuzzer',
    link_whole: fuzz_seeds,
    include_directories: root_inc,
    dependencies: base_dep,
  ),
  args: ['-seed=1', '-runs=20000', '-timeout=60'],
  suite: 'fuzz',
  timeout: 300,
)
