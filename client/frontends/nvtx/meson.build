libprofd_nvtx = shared_library('profd-nvtx', 'nvtx.c', 'nvtx_payload.c', 'nvtx_schema.c',
  link_args: frontend_link_args,
  install_dir: get_option('libdir') / 'profd',
  install_rpath: '$ORIGIN/..',
  kwargs: frontend,
)
