/* functions.h: the functions that a catalog's samples name, and how each relates to the zones.
 * A function is the same in every process, and has the site of its zones if any process has some,
 * so that its traced and its sampled time meet in one row. */
#pragma once

#include "store/read/sample_cursor.h"

/* Functions' sites are numbered from here, clear of any process's own. */
enum { FUNCTION_FIRST_SITE = TRACE_MAX_SITES + 1 };

struct function {
    struct site site;
    bool is_picked;           /* by the filter's name and category */
    bool has_zones, has_gaps; /* in any process; a gap is a time when it was not traced */
};

/* What a sample's stack adds to the zones that were open. Arrays have the innermost first. */
struct sampled_calls {
    bool is_overhead; /* profd's own code was running; the rest is then empty */
    /* The untraced calls inside the innermost zone. With none, the zone's own code was running. */
    struct function *inside[SAMPLE_MAX_FRAMES];
    /* Every untraced function on the stack. */
    struct function *untraced[SAMPLE_MAX_FRAMES];
    /* Sites of the zones inside the open ones that --min-duration has left only in summaries. */
    uint32_t short_zones[SAMPLE_MAX_FRAMES];
    uint32_t n_inside, n_untraced, n_short_zones;
};

struct functions;

/* Without @knows_zones, every function is taken to be untraced. */
struct functions *functions_new(struct catalog *catalog, bool knows_zones);
bool functions_know_zones(const struct functions *functions);
void functions_free(struct functions *functions);
/* By the id of its site, or NULL. It lasts as long as @functions. */
struct function *functions_get(const struct functions *functions, uint32_t id);

/* Turns to the samples of @process, which the two calls below are then about. */
void functions_start_process(struct functions *functions, struct process *process,
                             struct sample_cursor *samples);
/* The result is good until the next call. */
const struct sampled_calls *functions_read_stack(struct functions *functions,
                                                 const struct sample *sample);
/* The function that the zones of @site time, or NULL if they are not named after one. */
struct function *functions_of_zone(const struct functions *functions, uint32_t site);
