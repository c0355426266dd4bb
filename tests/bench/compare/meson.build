executable('workload', 'workload.c', dependencies: profclient_dep)
executable('many-frames', 'many_frames.c', dependencies: profclient_dep)
executable('five-zones', 'five_zones.c', dependencies: profclient_dep)
