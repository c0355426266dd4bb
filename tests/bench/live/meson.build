executable('beacon', 'beacon.c', dependencies: profclient_dep, include_directories: root_inc)
executable('counting-viewer', 'counting_viewer.c', dependencies: proto_dep)
