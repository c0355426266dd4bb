/* sampled_threads.h: which processes and threads were sampled. The kernel's events reach the store
 * later than a program's own, and on tracks of their own, so readers join the two by tid and time.
 */
#pragma once

#include "store/read/scan.h"

/* In a sample's flags: each function's frame has the file of the function's entry, so a file tells
 * namesakes apart. In format 1 it has the file of the line, and a function may have several. */
enum { SAMPLE_HAS_ENTRY_FILES = 1 };

/* Whether it was sampled; if so, from when until when. Either pointer may be NULL. */
bool process_was_sampled(struct process *process, int64_t *from, int64_t *to);
bool catalog_was_sampled(struct catalog *catalog);

struct sampled_thread {
    bool is_known, is_picked; /* by --thread, under either track's name */
    uint32_t track;
};

/* Finds the track of a sampled thread's own events, or @sampled_track if it has none. It is
 * remembered in @memo, a map that frees its values. */
const struct sampled_thread *sampled_thread_find(GHashTable *memo, struct process *process,
                                                 uint32_t sampled_track);
/* Whether the kernel dropped records of the picked runs in the picked time. The kernel does not say
 * whose records they were, so losses listed under any process of those runs count. */
bool catalog_lost_samples(struct catalog *catalog);

/* Those of @ranges whose processes were sampled, each over all time. The caller frees the array. */
GArray *sampled_ranges(const GArray *ranges);
