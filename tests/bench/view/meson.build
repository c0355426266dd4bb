executable('game', 'game.c', dependencies: [profclient_dep, threads_dep])
executable('other-events', 'other_events.c', dependencies: [profclient_dep, threads_dep])
executable('profd-without-outlines', profd_main, 'no_outlines.c',
  dependencies: profd_dep,
  link_args: '-Wl,--wrap=summary_new_outlined,--wrap=outlines_add,--wrap=outline_job_new',
)
