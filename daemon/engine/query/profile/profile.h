/* profile.h: where a process's time went, by its zones and its samples together. Rankings, trees,
 * flame graphs and comparisons all read this, so they agree.
 *
 * It is the process's totals. In a run that traces functions, or if no picked run has zones,
 * sampled functions join the summary as further sites, with time that is taken from the zones
 * around them (split.h). In other runs the zones were placed by hand, and keep all their self time.
 */
#pragma once

#include "store/read/context_switches.h"
#include "store/read/totals.h"
#include "table/table.h"

/* In rising order: a sum of several sites has the last source that any of them has. */
enum source {
    SOURCE_TRACED,  /* every call was timed */
    SOURCE_DROPPED, /* only the calls before the budget dropped it, and no samples add the rest */
    SOURCE_SAMPLED, /* its times are estimates, and its calls were not counted */
};

/* People are shown the column only if some row is not plainly traced. */
#define SOURCE_COLUMNS                                                                             \
    {"source", .style = STYLE_LAST_KEY}, {                                                         \
        "source_label", "SOURCE", .style = STYLE_FOR_PEOPLE | STYLE_IF_ANY                         \
    }
#define SOURCE_CELLS(source)                                                                       \
    CELL_STRING((source) == SOURCE_SAMPLED ? "sampled" : "traced"),                                \
        CELL_STRING((source) == SOURCE_SAMPLED   ? "sampled"                                       \
                    : (source) == SOURCE_DROPPED ? "dropped"                                       \
                                                 : "")

/* What sampling adds to one site_stats. */
struct profile_figures {
    bool has_cpu_times, has_self_cpu;
    struct cpu_times cpu; /* of its total */
    int64_t self_cpu, self_preempted;
    int64_t samples;                      /* that a sampled function was on the stack of */
    double self_variance, total_variance; /* by the chance of sampling, in ns squared */
};

struct profile {
    struct process *process;
    struct summary *summary;
    struct profile_reader *reader;
    bool has_samples;    /* merged into the summary */
    GHashTable *figures; /* by track and site */
};

enum profile_options {
    /* Beside enum totals_options: zones' CPU times, even where no samples are merged. */
    PROFILE_CPU_TIMES = 1 << 8,
};

struct profile_reader;

/* Notes go to @table. Sites last as long as the reader. */
struct profile_reader *profile_reader_new(struct catalog *catalog, struct table *table);
/* Before the first profile: leaves out all zones, so that every function is a sampled one. */
void profile_reader_use_only_samples(struct profile_reader *reader);
void profile_reader_free(struct profile_reader *reader);
DEFINE_CLEANUP(struct profile_reader *, profile_reader_free)
/* After the last profile: notes what the profiles leave out, and how to get it. */
void profile_reader_note(const struct profile_reader *reader);
/* After the last profile: whether they are of traced functions, and all have self times on a CPU.
 */
bool profile_reader_has_function_cpu(const struct profile_reader *reader);

/* Over totals_usual_range(). The profile is good until the next is read. Errors are left for
 * catalog_check(). */
struct profile *profile_read(struct profile_reader *reader, struct process *process,
                             unsigned options);
void profile_free(struct profile *profile);
DEFINE_CLEANUP(struct profile *, profile_free)

/* These take any site of the profile's summary. */
const struct site *profile_site(const struct profile *profile, uint32_t id);
bool profile_picks_site(const struct profile *profile, uint32_t id);
enum source profile_source(const struct profile *profile, uint32_t id);
/* Zeroes if there are none. */
const struct profile_figures *profile_figures(const struct profile *profile,
                                              const struct site_stats *stats);
struct profile_figures *profile_ensure_figures(struct profile *profile, uint32_t track,
                                               uint32_t site);
