/* tail_line.h: an event of a subscription, as a line for people or as a line of JSON. */
#pragma once

#include "table/table.h"

#include <stdio.h>

/* One serves all the events of a source. */
struct tail_line {
    GArray *shared, *own; /* of struct field: the source's, and the present event's */
    GString *prefix;      /* the source's part of the line, once it has been formatted */
    GArray *shown;        /* which fields of @own follow the prefix, and how */
};

struct tail_line *tail_line_new(void);
void tail_line_free(struct tail_line *line);
void tail_line_print_text(struct tail_line *line, FILE *out);
void tail_line_print_json(struct tail_line *line, FILE *out);
