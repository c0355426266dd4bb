public_inc = include_directories('.')
if not meson.is_subproject()
  install_headers('profd/crash.h', 'profd/function.h', 'profd/profd.h', 'profd/profd.hpp',
    subdir: 'profd')
endif
