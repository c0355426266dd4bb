/* focus.h: a cursor over one stretch of one process, whatever range its selection has. While it
 * lasts, the process's since and until are the stretch's. */
#pragma once

#include "store/cursor.h"

struct focus;

/* @since and @until are absolute times, and both belong to the stretch. */
struct focus *focus_new(struct process *process, int64_t since, int64_t until, uint32_t types,
                        unsigned flags);
void focus_free(struct focus *focus);
DEFINE_CLEANUP(struct focus *, focus_free)
const struct item *focus_next(struct focus *focus);
