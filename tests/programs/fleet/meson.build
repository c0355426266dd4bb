executable('orders', 'orders.c', dependencies: program_deps)
executable('traced-orders', 'orders.c', c_args: '-finstrument-functions', dependencies: program_deps)
executable('bursts', 'bursts.c', dependencies: program_deps)
shared_module('skewed-clock', 'skewed_clock.c', name_prefix: '')
