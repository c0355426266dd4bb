# systemd looks under lib/ on every architecture, so these do not follow libdir.
unit_paths = {'bindir': get_option('prefix') / get_option('bindir')}
subdir('system')
subdir('user')
install_data('profd.sysusers', install_dir: 'lib/sysusers.d', rename: 'profd.conf')
install_data('profd.tmpfiles', install_dir: 'lib/tmpfiles.d', rename: 'profd.conf')
# Not into /etc, where installing again would overwrite the administrator's settings.
install_data('profd.conf', install_dir: get_option('datadir') / 'profd')
install_data('system/sampling.conf', install_dir: get_option('datadir') / 'profd')
