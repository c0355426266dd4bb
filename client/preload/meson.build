# Where libc keeps an older condition variable beside the current one, both are replaced.
locks_map = meson.current_source_dir() / 'locks.map'
has_two_conditions = cc.links('''
  int wait_now(void *, void *);
  __asm__(".symver wait_now, pthread_cond_wait@GLIBC_2.3.2");
  int main(void) { return wait_now(0, 0); }
''', name: 'pthread_cond_wait@GLIBC_2.3.2')

preloads = {
  'memory': [],
  'locks': has_two_conditions ? ['-Wl,--version-script=' + locks_map] : [],
}
memory_sources = files(
  'memory/allocator_calls.c', 'memory/blocks.c', 'memory/byte_sampler.c', 'memory/libc_calls.c',
  'memory/sampled_set.c',
)
foreach name, versions : preloads
  shared_library('profd-' + name, name == 'memory' ? memory_sources : name + '.c',
    # The compiler must not turn a replacement into a call to itself, or trust libc's nonnull.
    c_args: client_args + ['-fno-builtin', '-fno-delete-null-pointer-checks',
      '-DHAS_TWO_CONDITIONS=@0@'.format(has_two_conditions.to_int())],
    include_directories: [support_inc, root_inc],
    dependencies: profclient_dep,
    gnu_symbol_visibility: 'hidden',
    link_args: versions + ['-Wl,-z,now'],
    link_depends: locks_map,
    install: true,
    install_dir: get_option('libdir') / 'profd',
    install_rpath: '$ORIGIN/..',
  )
endforeach

shared_library('profd-crashes',
  'crashes/actions.c', 'crashes/handler.c', 'crashes/report.c', 'crashes/signal_stacks.c',
  c_args: client_args,
  include_directories: support_inc,
  dependencies: profclient_dep,
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,-z,now',
  install: true,
  install_dir: get_option('libdir') / 'profd',
  install_rpath: '$ORIGIN/..',
)
