# On x86-64 the library needs a disassembler, and is left out without one.
is_x86 = host_machine.cpu_family() == 'x86_64'
zydis_dep = declare_dependency()
if is_x86
  zydis_dep = cc.find_library('Zydis', has_headers: 'Zydis/DecoderTypes.h', required: false)
endif
demangler_dep = cc.find_library('iberty', has_headers: 'libiberty/demangle.h', required: false)

patch_sources = files(
  'allocators.c', 'children.c', 'code.c', 'hook_calls.c', 'hook_scan.c', 'hooks.c',
  'imports.c', 'options.c', 'patcher.c', 'report.c',
  'return_stubs.c', 'scan.c', 'start.c', 'symbols.c',
)
patch_decoder_source = files('x86_instruction.c')
patch_arm64_sources = files('arm64.c', 'hooks_arm64.S')

# The hooks run with only the general registers saved.
no_vectors = is_x86 ? ['-mno-sse', '-mno-mmx'] : ['-mgeneral-regs-only']

if zydis_dep.found()
  shared_library('profd-patch', patch_sources,
    files('../core/unwind/call_frame.c', '../core/unwind/eh_frame.c'),
    is_x86 ? files('x86_64.c', 'hooks_x86_64.S') + patch_decoder_source : patch_arm64_sources,
    c_args: client_args + no_vectors + '-DHAS_DEMANGLER=@0@'.format(demangler_dep.found().to_int()),
    include_directories: root_inc,
    dependencies: [profclient_dep, zydis_dep, demangler_dep],
    gnu_symbol_visibility: 'hidden',
    link_args: ['-Wl,-z,now', '-Wl,--exclude-libs,ALL'],
    # Its code runs before a sanitizer's runtime has started.
    override_options: ['b_sanitize=none'],
    install: true,
    install_dir: get_option('libdir') / 'profd',
    install_rpath: '$ORIGIN/..',
  )
endif
