configure_file(input: 'profd.service.in', output: 'profd.service', configuration: unit_paths,
  install_dir: 'lib/systemd/user',
)
install_data('profd.socket', 'profd-view.socket', install_dir: 'lib/systemd/user')
