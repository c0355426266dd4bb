/* focus.h: a cursor over one stretch of one process, whatever range its selection has. While it
 * lasts, the process's since and until are the stretch's. */
#pragma once

#include "store/cursor.h"
#include "store/totals.h"

struct focus;

/* @since and @until are absolute times, and both belong to the stretch. */
struct focus *focus_new(struct process *process, int64_t since, int64_t until, uint32_t types,
                        unsigned flags);
void focus_free(struct focus *focus);
DEFINE_CLEANUP(struct focus *, focus_free)
const struct item *focus_next(struct focus *focus);

/* What a cursor would have to decode for the stretch. */
struct focus_extent {
    int64_t chunks;
    uint32_t types;
};

struct focus_extent focus_extent(struct process *process, int64_t since, int64_t until);
/* totals_read() of the stretch. */
struct totals focus_totals(struct process *process, int64_t since, int64_t until, unsigned options);
