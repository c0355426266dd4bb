# The tests compile most of these programs themselves, with several compilers and flags.
executable('forbid-wx', 'forbid_wx.c', override_options: ['b_sanitize=none'])
executable('stack-in-zone', 'zone_stack.c',
  c_args: is_x86 ? [] : ['-fpatchable-function-entry=2'],
  dependencies: program_deps,
)
# The client and the patcher in one library.
if arm64_cc.found()
  custom_target('patch-arm64',
    input: [
      arm64_compile.process(patch_sources, patch_arm64_sources, extra_args: '-mgeneral-regs-only'),
      arm64_client,
    ],
    output: 'libprofd-patch.so',
    command: [arm64_cc, '-shared', '-Wl,-z,now', '-Wl,-Bsymbolic', '@INPUT@', '-o', '@OUTPUT@'],
    build_by_default: true,
  )
endif
