/* side.h: one side of a comparison, wherever it was read from: some repeats of the same work, each
 * a set of zones, and whatever makes them inexact. A zone is a name in a file, on any line. */
#pragma once

#include "base/cleanup.h"
#include "trace/event.h"
#include "trace/histogram.h"

/* What a zone's calls add up to in one repeat. */
struct side_figures {
    int64_t count, total, self;
    struct histogram durations; /* of the calls that finished */
};

struct side_zone {
    struct site site; /* only its name, file and least line */
    GArray *repeats;  /* of struct side_figures; it ends after the last repeat that has the zone */
    bool is_witness;  /* not to be compared; it only shows whether the machine's speed changed */
};

struct side {
    char *label;
    unsigned n_repeats;
    bool per_call; /* its repeats did unequal work, so sums are compared as means, and counts not */
    GPtrArray *zones;
    int64_t lost;      /* events */
    int64_t zone_cost; /* the ns that measuring a zone takes; 0 if unknown */
    char *failure;     /* how the recorded command failed, such as "status 1"; NULL if it did not */
    GPtrArray *doubts; /* sentences that say why it is inexact; with any, no gate passes */
    GPtrArray *notes;  /* other sentences */
    GHashTable *zones_by_site;
    GStringChunk *texts;
};

/* @label names it in the output: "run 3", "base.profd". */
struct side *side_new(const char *label);
void side_free(struct side *side);
DEFINE_CLEANUP(struct side *, side_free)

/* Adds to the figures that @site's name and file have in @repeat, from 0. All is copied. A repeat
 * without any zone counts only if n_repeats is raised to cover it. */
struct side_zone *side_add(struct side *side, unsigned repeat, const struct site *site,
                           const struct side_figures *figures);
/* Zeroes if the zone was not called in that repeat, or if @zone is NULL. */
const struct side_figures *side_figures(const struct side_zone *zone, unsigned repeat);
/* The zone with @site's name and file, or NULL. */
const struct side_zone *side_find(const struct side *side, const struct site *site);
/* Both take a whole sentence, and keep it once however often it is given. */
void side_doubt(struct side *side, const char *sentence);
void side_note(struct side *side, const char *sentence);
