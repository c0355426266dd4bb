zones_support = declare_dependency(
  link_with: static_library('zones-support', 'support.c', include_directories: public_inc),
  include_directories: public_inc,
  dependencies: threads_dep,
)
zones_deps = [profclient_dep, zones_support]
instrumented = ['-finstrument-functions']

executable('zones-script', 'script.c', 'sandbox.c', dependencies: zones_deps)
executable('zones-attributes', 'attributes.c', 'sandbox.c', dependencies: zones_deps)
foreach name : ['backwards', 'edges', 'hooks', 'host', 'mistakes', 'once', 'signals', 'stacks', 'token']
  executable('zones-' + name, name + '.c', dependencies: zones_deps)
endforeach
executable('zones-functions', 'functions.c', c_args: instrumented, dependencies: zones_deps)
executable('zones-budget', 'budget.c', c_args: instrumented, dependencies: zones_deps)
executable('zones-ordinary', 'ordinary.c', c_args: instrumented, dependencies: zones_deps)
foreach name : ['edges', 'host']
  executable('zones-@0@-static'.format(name), name + '.c',
    dependencies: [profclient_static_dep, zones_support],
  )
endforeach
executable('zones-plugins', 'plugins.c', c_args: '-DPROFD_DISABLE', dependencies: zones_support)
executable('zones-host-plain', 'host.c', c_args: '-DPROFD_DISABLE', dependencies: zones_support)

foreach name : ['apple', 'lemon']
  shared_module(name, 'plugin.c', name_prefix: '',
    c_args: ['-DNAME=' + name] + instrumented,
    dependencies: profclient_dep,
  )
  shared_module(name + '-static', 'plugin.c', name_prefix: '',
    c_args: '-DNAME=' + name,
    dependencies: profclient_static_dep,
  )
endforeach

# The tests compile this with several sanitizers. The target gives clang-tidy its flags.
static_library('zones-sanitized', 'sanitized.c',
  c_args: '-DWITH_FRONTENDS',
  include_directories: [compat_inc['celeritas'], compat_inc['cusp'], compat_inc['roctx'],
    compat_inc['spall']],
  dependencies: profclient_tracy_dep,
  build_by_default: false,
)

ring_test_sources = files('ring.c', 'ring_reader.c', 'support.c')
ring_sources = ring_test_sources + client_sources
executable('zones-ring', ring_sources,
  include_directories: [public_inc, root_inc],
  dependencies: threads_dep,
)
if cc.links('int main(void) { return 0; }', args: '-fsanitize=thread', name: 'ThreadSanitizer')
  executable('zones-ring-tsan', ring_sources,
    c_args: '-fsanitize=thread',
    link_args: '-fsanitize=thread',
    override_options: ['b_sanitize=none'],
    include_directories: [public_inc, root_inc],
    dependencies: threads_dep,
  )
endif
arm64_cc = find_program('aarch64-linux-gnu-gcc', required: false)
if arm64_cc.found()
  arm64_compile = generator(arm64_cc,
    output: '@BASENAME@.o',
    depfile: '@BASENAME@.d',
    arguments: [
      '-std=gnu11', '-O2', '-Wall', '-Wextra', '-Wno-missing-field-initializers', '-D_GNU_SOURCE',
      '-fPIC', '-fvisibility=hidden', '-mbranch-protection=standard',
      '-I' + meson.project_source_root(), '-I' + meson.project_source_root() / 'include',
      '@EXTRA_ARGS@', '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
    ],
  )
  arm64_client = custom_target('client-arm64',
    input: arm64_compile.process(client_sources),
    output: 'client-arm64.o',
    command: [arm64_cc, '-r', '@INPUT@', '-o', '@OUTPUT@'],
  )
  custom_target('zones-ring-arm64',
    input: [arm64_compile.process(ring_test_sources), arm64_client],
    output: 'zones-ring-arm64',
    command: [arm64_cc, '-static', '-pthread', '@INPUT@', '-o', '@OUTPUT@'],
    build_by_default: true,
  )
endif
