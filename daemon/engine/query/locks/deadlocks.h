/* deadlocks.h: a process's deadlocks, for the questions that name them. A deadlock lasts for ever,
 * so they are looked for at the process's end, and a cycle of waits that came apart is none. */
#pragma once

#include "query/locks/wait_graph.h"
#include "table/table.h"

struct deadlocks {
    struct catalog *catalog; /* of that process alone, since no filter may hide a link */
    struct lock_tracker *tracker;
    GArray *found; /* of struct deadlock */
};

/* Those that had formed by the end of the filter's time. It reads the lock events since the last
 * tracker snapshot, or, for a live view, only the last few megabytes of them. */
struct deadlocks deadlocks_read(struct process *process);
void deadlocks_clear(struct deadlocks *deadlocks);
/* Whether a thread fell silent after it asked for a lock. It is far cheaper than
 * deadlocks_read(), for a caller that has not read the lock events itself. */
bool deadlocks_are_possible(struct process *process);

/* A stable word for programs. */
const char *deadlock_kind_name(enum deadlock_kind kind);
/* "a waits for b at a.c:1, which c took at a.c:2". The caller frees it. */
char *deadlock_link_text(const struct deadlock *deadlock, const struct deadlock_link *link);
/* Adds a note for each of the first few. */
void deadlocks_note_found(const struct deadlocks *deadlocks, struct process *process,
                          struct table *table);
/* Reads them, and notes them. */
void deadlocks_note(struct process *process, struct table *table);
