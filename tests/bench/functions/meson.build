# Real programs, from Debian's static libraries, which keep the names of their local functions.
if get_option('demo')
  foreach program : [
    ['sqlite', 'sqlite.c', 'sqlite3'],
    ['lua', 'lua.cpp', 'lua5.4-c++'],
    ['xz', 'xz.c', 'lzma'],
  ]
    executable(program[0], program[1],
      dependencies: [
        meson.get_compiler('c').find_library(program[2], static: true),
        libm_dep,
        threads_dep,
      ],
      override_options: ['b_sanitize=none', 'optimization=2', 'debug=true'],
    )
  endforeach
endif
