configure_file(input: 'profd.service.in', output: 'profd.service', configuration: unit_paths,
  install_dir: 'lib/systemd/system',
)
install_data('profd.socket', 'profd-view.socket', install_dir: 'lib/systemd/system')
foreach unit : ['profd-metrics.service', 'profd-ship.service']
  configure_file(input: unit + '.in', output: unit, configuration: unit_paths,
    install_dir: 'lib/systemd/system',
  )
endforeach
