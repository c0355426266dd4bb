executable('unsorted-trace', 'unsorted_trace.c')
samples_uses = [base_dep, dependency('zlib')]
samples_dep = declare_dependency(
  link_with: static_library('samples', 'samples.c', dependencies: samples_uses),
  include_directories: include_directories('.'),
  dependencies: samples_uses,
)
executable('sample-trace', 'sample_trace.c', dependencies: samples_dep)
