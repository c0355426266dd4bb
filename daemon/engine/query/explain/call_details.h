/* call_details.h: the whole of one call that was met in part: its true times, text and value. */
#pragma once

#include "base/cell.h"
#include "query/explain/breakdown.h"

struct call_details {
    struct stretch time; /* if the call was not found, the stretch that was asked about */
    char *text;          /* or NULL */
    struct cell value;
};

/* The call at @level, from 1, that was open throughout @during on the track of @instance. */
struct call_details call_details_find(const struct instance *instance, uint32_t level,
                                      struct stretch during);
void call_details_clear(struct call_details *call);
DEFINE_CLEANUP(struct call_details *, call_details_clear)
/* Appends the text and the value in brackets, shortened to one line, if the call has either. */
void call_details_append(GString *words, const struct call_details *call);
