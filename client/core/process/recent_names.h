/* recent_names.h: the fast path's cache of run-time names. A hit is checked against the names
 * table by content, so neither the name nor the site need stay where it was. */
#pragma once

#include "client/core/process/process.h"
#include "profd/profd.h"

/* Returns the state that was remembered, which may be stale, or 0. */
uint64_t recent_names_find(const struct process *process, const profd_site *site, const char *name,
                           size_t length);
void recent_names_remember(struct process *process, const profd_site *site, const char *name,
                           size_t length, uint64_t state);
