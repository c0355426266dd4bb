add_languages('cpp', native: false)
criterion_dep = dependency('criterion', include_type: 'system')
threads_dep = dependency('threads')

subdir('programs')
subdir('unit')
subdir('system')
subdir('fuzz')
subdir('bench')
