executable('workload', 'workload.c', dependencies: profclient_dep)
