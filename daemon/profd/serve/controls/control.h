/* control.h: what a control works with. Controls run on the collector's thread, which must never
 * wait for a viewer. So rows are set aside in @cells, and given to the table afterwards. */
#pragma once

#include "serve/controls/controls.h"

struct control {
    const struct service *service;
    const char *name;
    GHashTable *options;
    struct table *table;
    GArray *cells;
    GStringChunk *texts;
    struct error *err;
    int result;
};

/* An option that was not given is "" or 0. check_numbers() in controls.c lists the options that
 * must be numbers, and refuses the request otherwise. */
const char *control_text(const struct control *control, const char *name);
int64_t control_number(const struct control *control, const char *name);
/* A cell whose text lasts until the rows have been sent. */
struct cell control_cell(struct control *control, const char *text);
/* What is switched off in the producer, for people. */
struct cell control_rules(struct control *control, const struct producer *producer);

void control_status(const struct collector_state *state, void *data);
void control_switch(const struct collector_state *state, void *data);
void control_amend(const struct collector_state *state, void *data);
void control_start_run(const struct collector_state *state, void *data);
void control_end_run(const struct collector_state *state, void *data);
void control_locate(const struct collector_state *state, void *data);
void control_start_sampling(const struct collector_state *state, void *data);
void control_sampling(const struct collector_state *state, void *data);
void control_stop_sampling(const struct collector_state *state, void *data);
void control_watch(const struct collector_state *state, void *data);
void control_refusal(const struct collector_state *state, void *data);
