/* heap_paths.h: the call paths of call_paths.h, for memory. */
#pragma once

#include "export/call_paths.h"
#include "query/heap_summary.h"

/* A path is a call stack. For blocks without one, it is their zones and then their pool. */
void heap_paths_visit(struct export_job *job, enum heap_measure measure,
                      struct global_sites *places,
                      void (*visit)(void *data, const struct call_path *path), void *data);
