/* control.h: what a control works with. Controls run on the collector's thread, which must never
 * wait for a viewer. So rows are set aside in @cells, and given to the table afterwards. */
#pragma once

#include "serve/controls/controls.h"

/* The options of all controls. A text that was not given is "", and a number 0 unless noted. */
struct control_options {
    const char *command, *labels, *pattern, *process, *runs, *zone, *where;
    int64_t run, pid, token, recording, time, exit_status, signal, refused;
    int64_t stores_lost; /* INT64_MAX if not given */
    int64_t feed_version, own_pid, hz, stack_bytes;
    int64_t remove, over, keep, every; /* -1 if not given */
    bool switches, by_daemon, frames;
    unsigned count; /* of those given */
};

struct control {
    const struct service *service;
    const char *name;
    struct control_options options;
    struct table *table;
    GArray *cells;
    GStringChunk *texts;
    struct error *err;
    int result;
};

/* A cell whose text lasts until the rows have been sent. */
struct cell control_cell(struct control *control, const char *text);
/* What is switched off in the producer, for people. */
struct cell control_rules(struct control *control, const struct producer *producer);

void control_status(const struct collector_state *state, void *data);
void control_switch(const struct collector_state *state, void *data);
void control_run_admin(const struct collector_state *state, void *data);
void control_start_run(const struct collector_state *state, void *data);
void control_end_run(const struct collector_state *state, void *data);
void control_locate(const struct collector_state *state, void *data);
void control_start_sampling(const struct collector_state *state, void *data);
void control_sampling(const struct collector_state *state, void *data);
void control_stop_sampling(const struct collector_state *state, void *data);
void control_watch(const struct collector_state *state, void *data);
void control_refusal(const struct collector_state *state, void *data);
