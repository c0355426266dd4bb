/* call_details.h: the whole of one call that was met in part: its true times, and its notes. */
#pragma once

#include "base/cell.h"
#include "query/explain/breakdown.h"

struct call_details {
    struct stretch time; /* if the call was not found, the stretch that was asked about */
    char *text;          /* or NULL */
    struct cell value;
    char *attributes, *attribute_words; /* as JSON, and for people; or NULL */
};

/* The call at @level, from 1, that was open throughout @during on the track of @instance. */
struct call_details call_details_find(const struct instance *instance, uint32_t level,
                                      struct stretch during);
struct call_details call_details_of_span(const struct instance *span);
void call_details_clear(struct call_details *call);
DEFINE_CLEANUP(struct call_details *, call_details_clear)
/* Appends any text, value and attributes in brackets, shortened to one line. */
void call_details_append(GString *words, const struct call_details *call);
