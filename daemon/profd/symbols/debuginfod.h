/* debuginfod.h: fetches debug files from the servers in this process's DEBUGINFOD_URLS, through
 * libdebuginfod and its cache. Only the ELF worker uses this, from one thread. */
#pragma once

#include "base/bytes.h"

/* Returns a descriptor, or -1. All calls together wait for a few seconds at most; after that, only
 * what is in the cache or comes at once is found. */
int debuginfod_fetch(struct reader build_id);
