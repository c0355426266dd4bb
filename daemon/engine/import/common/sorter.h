/* sorter.h: sorts any number of events by time, in bounded memory. Events that do not fit are
 * written in sorted runs to a spill file, which sorters share. Add every event first, and then read
 * them once. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "import/common/event.h"

#include <stdbool.h>

/* An unlinked temporary file, created when first needed. After an I/O error the sorters lose
 * events, so callers must call spill_check(). */
struct spill {
    size_t memory; /* bytes that each sorter may hold before it spills */
    int fd;
    int64_t length;
    int failure;
};

struct spill *spill_new(size_t memory);
void spill_free(struct spill *spill);
DEFINE_CLEANUP(struct spill *, spill_free)
int spill_check(const struct spill *spill, struct error *err);

struct sorter;

/* Orders two events of equal time, as for qsort(). */
typedef int sorter_tie_breaker(const struct import_event *a, const struct import_event *b,
                               void *data);

struct sorter *sorter_new(struct spill *spill, sorter_tie_breaker *break_tie, void *data);
void sorter_free(struct sorter *sorter);
DEFINE_CLEANUP(struct sorter *, sorter_free)
void sorter_add(struct sorter *sorter, const struct import_event *event, const char *text);
/* Writes the sorter's events to the spill file, and frees their memory. */
void sorter_flush(struct sorter *sorter);
/* Returns NULL after the last event. The event and its text are valid until the next call. */
const struct import_event *sorter_next(struct sorter *sorter);
int64_t sorter_count(const struct sorter *sorter);
