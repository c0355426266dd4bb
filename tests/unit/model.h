/* model.h: a naive account of a process's zones, which shares no code with the engine. It keeps
 * every zone, and every stretch between two events for every zone open in it. */
#pragma once

#include "trace/summary.h"

enum { MODEL_TRACKS = 64, MODEL_DEPTH = 24 };

struct model_zone {
    uint32_t track, site, depth, color;
    enum zone_state state;
    int64_t start, end;
    uint64_t path; /* stands for the track, and the sites from the outermost to this */
    bool outermost, paused;
    GArray *candidates;
};

struct model_track {
    struct model_zone *open[MODEL_DEPTH];
    uint32_t depth;
    int64_t time;
    bool paused, suspended;
    GArray *events;
};

struct model {
    struct model_track tracks[MODEL_TRACKS];
    GPtrArray *zones;
    int64_t end;
};

struct model_times {
    int64_t duration, running, self;
};

struct model_stats {
    int64_t sums[STAT_SUMS];
    GArray *finished, *unfinished; /* durations */
};

struct model_totals {
    GHashTable *site_stats; /* of struct model_stats, by track and site */
    GHashTable *paths;      /* the same, by path */
};

void model_init(struct model *model);
void model_clear(struct model *model);
void model_add(struct model *model, uint32_t id, const struct event *event);
/* Runs the zones that are still open up to the last event of any track. */
void model_finish(struct model *model);

uint64_t model_path(uint64_t parent, uint32_t site);
struct model_times model_measure(const struct model_zone *zone, int64_t since, int64_t until);
struct model_totals model_totals(const struct model *model, int64_t since, int64_t until);
void model_totals_clear(struct model_totals *totals);
/* Sorts @values, and returns the one at the nearest rank. */
int64_t model_percentile(GArray *values, unsigned percent);
