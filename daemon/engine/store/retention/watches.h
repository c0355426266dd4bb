/* watches.h: the stored watches and their misses. Call the functions that change the store inside a
 * write transaction. */
#pragma once

#include "store/db/database.h"
#include "store/retention/policy.h"

struct watch {
    int64_t id;
    struct watch_rule rule;
    bool configured; /* from the configuration file, not from `profctl watch` */
    int64_t seen, missed, worst;
    int64_t last_kept_unix_ns; /* 0 if no miss has been kept */
};

struct miss {
    int64_t process;
    uint32_t track, site;
    int64_t start, duration, start_unix_ns;
};

struct stored_miss {
    int64_t id, watch, over;
    struct miss miss;
    bool is_kept, has_events;
};

/* Calls @visit for each listed miss, newest first. */
void watches_visit_misses(struct database *database,
                          void (*visit)(const struct stored_miss *miss, void *data), void *data);
int64_t watches_count_listed(struct database *database, int64_t watch);
/* Of struct watch: the active ones, oldest first. The caller frees it. */
GArray *watches_load(struct database *database);
/* Returns the watch's number. If an equal watch exists already, it is kept, with its counts. */
int64_t watches_add(struct database *database, const struct watch_rule *rule, bool configured);
/* The watch's misses stay. Returns false unless it is an active watch that `profctl watch` made. */
bool watches_remove(struct database *database, int64_t id);
/* Replaces the watches that came from the configuration file. */
void watches_configure(struct database *database, const struct watch_rule *rules, size_t count);
void watches_store_counts(struct database *database, const struct watch *watch);
/* With @kept, the time around the miss is protected from retention. */
void watches_add_miss(struct database *database, const struct watch *watch, const struct miss *miss,
                      bool kept);

struct miss_place {
    int64_t run, process, track, start_in_run;
    bool is_frame;
    const char *name;
};

/* Returns false if the miss or its process is not stored. The name is copied into @texts. */
bool watches_find_miss(struct database *database, int64_t id, GStringChunk *texts,
                       struct miss_place *out);

struct miss_report {
    int64_t id, watch, misses_of_watch, run, pid, tid, start_unix_ns, duration, over;
    char *name, *process, *thread;
};

/* Of struct miss_report, oldest first: the newest @limit kept misses after @after, of @watch or, if
 * that is 0, of all. *@n_older counts those past the limit. The caller frees the array. */
GArray *watches_report_kept(struct database *database, int64_t watch, int64_t after, int limit,
                            int64_t *n_older);

/* The chunks up to this one have been judged by the watches. */
int64_t watches_last_judged_chunk(struct database *database);
/* Counts every stored chunk as judged. */
void watches_skip_stored(struct database *database);
