/* side.h: one side of a comparison, from a store or from a fleet. A side is some repeats of the
 * same work, each with a set of zones, and the reasons why they may be inexact. It has one zone for
 * each site; side_matching.h decides which of those are summed. */
#pragma once

#include "base/cleanup.h"
#include "query/profile/profile.h"
#include "table/note.h"
#include "trace/event.h"
#include "trace/histogram.h"

/* What a zone's calls add up to in one repeat. */
struct side_figures {
    int64_t count, total, self;
    struct histogram durations; /* of the calls that finished */
    int64_t samples;
    double self_variance, total_variance; /* by the chance of sampling */
};

struct side_zone {
    struct site site; /* only its name, function, file, line and category */
    GArray *repeats;  /* of struct side_figures; it ends after the last repeat that has the zone */
    enum source source; /* unless traced in every repeat, its calls are not compared */
    bool is_control;    /* not picked: it only helps to show whether the machine's speed changed */
};

struct side {
    char *label;
    unsigned n_repeats;
    bool per_call;      /* the repeats did unequal work, so compare means per call, and no counts */
    bool is_fleet;      /* its repeats are hosts */
    bool is_of_samples; /* it leaves the zones out; set this before reading a recording into it */
    GPtrArray *zones;
    GArray *runs;      /* the number of each repeat's run, as int64_t, if the repeats are runs */
    int64_t lost;      /* events */
    int64_t zone_cost; /* the ns that measuring a zone takes; 0 if unknown */
    char *failure;     /* how the recorded command failed, such as "status 1"; NULL if it did not */
    bool has_crash;    /* a process died without a clean exit */
    int64_t runs_left_out; /* runs in the side's file that are not compared */
    /* A sentence, if those runs have zones that the side lacks; then no gate passes. */
    char *zones_left_out;
    GPtrArray *doubts; /* notes that say why it is inexact; with any, no gate passes */
    GPtrArray *notes;  /* the other notes */
    GHashTable *zones_by_site;
    GStringChunk *texts;
    /* For the scans that read it from a store; see scan_status.h. */
    bool (*interrupted)(void *data);
    void *interrupted_data;
};

/* @label names it in the output: "run 3", "base.profd". */
struct side *side_new(const char *label);
void side_free(struct side *side);
DEFINE_CLEANUP(struct side *, side_free)

/* Adds to the figures that @site has in @repeat, from 0. All is copied. A repeat
 * without any zone counts only if n_repeats is raised to cover it. */
struct side_zone *side_add(struct side *side, unsigned repeat, const struct site *site,
                           const struct side_figures *figures);
/* Whether the sides' runs came in pairs, as `profctl compare` makes them. */
bool sides_took_turns(const struct side *base, const struct side *new);
/* Zeroes if the zone was not called in that repeat, or if @zone is NULL. */
const struct side_figures *side_figures(const struct side_zone *zone, unsigned repeat);
/* In all repeats together; 0 if @zone is NULL. */
int64_t side_zone_calls(const struct side_zone *zone);
/* What turns @zone's sums, as they are compared, into those of a whole repeat. */
double side_repeat_scale(const struct side *side, const struct side_zone *zone);
/* The sum of @zones, of which there is at least one, with the first one's site. */
struct side_zone *side_zone_new_sum(const GPtrArray *zones);
void side_zone_free(void *zone);
/* Each note is kept once. An inexact one is a doubt. */
void side_add_note(struct side *side, const struct note *note);
void side_doubt(struct side *side, enum note_code code, const char *sentence);
void side_note(struct side *side, enum note_code code, const char *sentence);
/* Takes the notes and losses of an answer's @warnings. What would make `query` inexact does so
 * here.
 */
void side_take_warnings(struct side *side, const struct table *warnings);
