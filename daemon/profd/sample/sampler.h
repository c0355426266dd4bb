/* sampler.h: `profd --sampler`, a process that samples one process, its threads and its children,
 * and feeds the daemon; see proto/sampler.h. The kernel holds it to the rights of whoever
 * started it.
 *
 *     kernel -> perf_rings -> process tracker -> (a queue) -> stacks -> daemon
 *                                                       |
 *                                                symbol_cache <-> elf_worker
 *
 * The first thread never waits for symbols, so that the kernel's buffers do not fill. */
#pragma once

#include "sample/sampler_record.h"

/* @argv has what follows SAMPLER_FLAG. */
int sampler_main(int argc, char **argv);
