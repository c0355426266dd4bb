/* sorter.h: puts any number of marks in time order, in bounded memory. What does not fit goes in
 * sorted runs to a spill file, which sorters share. Add every mark, and then read them once. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "import/common/event.h"

#include <stdbool.h>

/* A nameless file, made when it is first needed. After a failure sorters lose their marks. */
struct spill {
    size_t memory; /* that each sorter may fill first */
    int fd;
    int64_t length;
    int failure;
};

struct spill *spill_new(size_t memory);
void spill_free(struct spill *spill);
DEFINE_CLEANUP(struct spill *, spill_free)
int spill_check(const struct spill *spill, struct error *err);

struct sorter;

/* Orders two marks of equal time, as for qsort(). */
typedef int sorter_tie_breaker(const struct import_event *a, const struct import_event *b,
                               void *data);

struct sorter *sorter_new(struct spill *spill, sorter_tie_breaker *break_tie, void *data);
void sorter_free(struct sorter *sorter);
DEFINE_CLEANUP(struct sorter *, sorter_free)
void sorter_add(struct sorter *sorter, const struct import_event *event, const char *text);
/* Moves what it holds to the spill file, and gives its memory back. */
void sorter_flush(struct sorter *sorter);
/* Returns NULL after the last. The mark and its text are good until the next call. */
const struct import_event *sorter_next(struct sorter *sorter);
int64_t sorter_count(const struct sorter *sorter);
