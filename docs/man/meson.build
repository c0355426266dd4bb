# These are made by running the programs, which a cross build may not be able to do.
if meson.can_run_host_binaries()
  man = get_option('mandir')
  bash_completions = get_option('datadir') / 'bash-completion/completions'
  custom_target('manual',
    output: ['profctl.1', 'profd.1', 'profd.3', 'profd.conf.5', 'profctl', '_profctl'],
    command: [find_program('generate'), '@OUTDIR@', profd, profctl],
    depend_files: [
      'completion.bash', 'completion.zsh', 'completions.py', 'helps.py', 'pages.md', 'roff.py',
      '../api.md', '../production.md', '../questions.md', '../service.md', '../viewer.md',
      '../../debian/changelog', '../../systemd/profd.conf',
    ],
    install: true,
    install_dir: [man / 'man1', man / 'man1', man / 'man3', man / 'man5', bash_completions,
      get_option('datadir') / 'zsh/site-functions'],
  )
  install_symlink('profd', pointing_to: 'profctl', install_dir: bash_completions)
endif
install_subdir('..',
  install_dir: get_option('datadir') / 'doc/profd',
  strip_directory: true,
  exclude_directories: 'man',
)
