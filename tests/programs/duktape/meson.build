# Real input: the Duktape JavaScript engine, whose source Debian's duktape-dev ships.
duktape_folder = '/usr/share/duktape'
duktape_source = files(duktape_folder / 'duktape.c')
duktape_args = ['-finstrument-functions', '-w']
duktape_runner = static_library('runner', 'runner.c',
  include_directories: include_directories(duktape_folder, is_system: true),
  override_options: ['b_sanitize=none'],
)

if get_option('demo')
  executable('duktape', duktape_source,
    c_args: '-w',
    link_whole: duktape_runner,
    dependencies: libm_dep,
    override_options: ['optimization=2', 'debug=true', 'b_sanitize=none'],
  )
endif
if get_option('demo') and get_option('tests')
  executable('duktape-instrumented', duktape_source,
    c_args: duktape_args,
    link_whole: duktape_runner,
    dependencies: libm_dep,
  )
endif
if get_option('tests')
  # gcov counts each function's entries in the very run that profd records. It cannot count a
  # function that is inlined by force, so here none is.
  executable('duktape-counted', duktape_source,
    c_args: duktape_args + ['--coverage', '-Dalways_inline=noinline'],
    link_args: '--coverage',
    link_whole: duktape_runner,
    dependencies: libm_dep,
    override_options: ['optimization=0', 'b_sanitize=none'],
  )
endif
