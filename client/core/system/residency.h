/* residency.h: taking page faults ahead of time, for a thread with a reserved ring. If the program
 * locks its new mappings, that memory is locked too, as far as RLIMIT_MEMLOCK can spare it. */
#pragma once

#include <stddef.h>

struct residency {
    size_t lockable_bytes;
};

/* The program asked for the ring, so the ring may lock half of what the limit has left. */
struct residency residency_for_ring(void);
/* The program did not ask for the tables, so they are locked only under a generous limit. */
struct residency residency_for_tables(void);
/* Faults in the pages that hold these bytes, which other threads may be using. */
void residency_add(struct residency *residency, void *memory, size_t bytes);
