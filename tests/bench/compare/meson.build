executable('workload', 'workload.c', dependencies: profclient_dep)
executable('many-frames', 'many_frames.c', dependencies: profclient_dep)
