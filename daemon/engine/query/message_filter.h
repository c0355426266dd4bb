/* message_filter.h: which messages --severity and --grep let through. */
#pragma once

#include "query/question.h"

struct message_filter {
    int least; /* severity */
    GRegex *regex;
};

int message_filter_init(struct message_filter *message_filter, const struct question *question,
                        struct error *err);
void message_filter_clear(struct message_filter *message_filter);
/* Returns 1 or 0, or -errno if the pattern is too costly to match. */
int message_filter_passes(const struct message_filter *message_filter, const struct event *message,
                          struct error *err);
