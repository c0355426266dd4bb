public_inc = include_directories('.')
install_headers('profd/profd.h', 'profd/profd.hpp', subdir: 'profd')
