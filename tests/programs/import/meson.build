executable('unsorted-trace', 'unsorted_trace.c')
