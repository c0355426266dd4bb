configure_file(input: 'profd.service.in', output: 'profd.service', configuration: unit_paths,
  install_dir: 'lib/systemd/system',
)
install_data('profd.socket', 'profd-view.socket', install_dir: 'lib/systemd/system')
configure_file(input: 'profd-ship.service.in', output: 'profd-ship.service', configuration: unit_paths,
  install_dir: 'lib/systemd/system',
)
