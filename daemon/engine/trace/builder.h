/* builder.h: the only way for events to enter the store. A builder takes one process's events,
 * track by track, and makes batches of chunks and summaries. One thread owns a builder. It does no
 * I/O. It checks everything that its caller passes, except the numbers of sites. */
#pragma once

#include "trace/batch.h"
#include "trace/stack_codec.h"

struct builder;
struct track;

struct text {
    const char *bytes;
    size_t length;
};

/* Texts are as the program gave them; the builder makes them valid UTF-8. */
struct site_source {
    uint64_t key;
    struct text name, function, file, category, unit;
    uint32_t line, color;
};

struct builder *builder_new(void);
void builder_free(struct builder *builder);
DEFINE_CLEANUP(struct builder *, builder_free)
/* These two let a builder carry on from what a store holds. */
void builder_restore_site(struct builder *builder, uint32_t id, uint64_t key);
bool builder_restore_tracks(struct builder *builder, struct reader snapshot);

/* Returns the site's number, the same for the same key, or 0 past TRACE_MAX_SITES. */
uint32_t builder_site(struct builder *builder, const struct site_source *source);
/* Returns 0 if no site has @key. */
uint32_t builder_find_site(const struct builder *builder, uint64_t key);
uint32_t builder_site_count(const struct builder *builder);
/* The new sites and changes of tracks in the batch so far. */
uint32_t builder_batch_rows(const struct builder *builder);

/* The writer that numbers the stack frames of samples. New frames go into the next batch. */
struct frame_writer *builder_stack_frames(struct builder *builder);
/* The writer of the call stacks that events name. New stacks go into the next batch. */
struct stack_writer *builder_stacks(struct builder *builder);

void builder_name_run(struct builder *builder, struct text name);

/* NULL if the track is not live. */
struct track *builder_track(const struct builder *builder, uint32_t id);
/* NULL if it is live already. */
struct track *builder_start_track(struct builder *builder, uint32_t id, enum track_kind kind,
                                  int64_t tid, int64_t time);
/* A name that was @given is not replaced by one that was not. */
void builder_name_track(struct builder *builder, uint32_t id, struct text name, bool given);
void builder_name_track_as_site(struct builder *builder, uint32_t id, uint32_t site);
/* Abandons its open zones, and frees it. */
void builder_end_track(struct builder *builder, struct track *track, int64_t time);
uint32_t track_id(const struct track *track);
const struct zone_tracker *track_zone_tracker(const struct track *track);

/* A time that is before the track's last event is raised to that event's time, in place. Both
 * functions return false for an end with no zone open, a text or value for no zone, or nesting past
 * TRACK_MAX_DEPTH. The events before the bad one are kept. */
bool builder_add_steps(struct builder *builder, struct track *track,
                       const struct zone_steps *steps);
bool builder_add(struct builder *builder, struct track *track, const struct event *event);
/* Makes the event's text valid UTF-8, as builder_add() does. The caller frees the result, which is
 * the new text, or NULL if none was needed. */
char *builder_mend_text(struct builder *builder, struct event *event);
/* The zone at @depth of @track, if it began by @time, has ended on another thread. Returns false if
 * it is not there, perhaps because its begin has not been added yet. */
bool builder_mark_moved(struct builder *builder, uint32_t track, uint32_t depth, uint32_t site,
                        int64_t time);
void builder_count_mistake(struct builder *builder, uint32_t site, enum mistake mistake);
void builder_set_cost(struct builder *builder, struct process_cost cost);
/* From @time, the site's calls are not recorded, or are recorded again. */
void builder_change_tracing(struct builder *builder, uint32_t site, enum tracing_change change,
                            int64_t time);

/* Takes what has been added. The window closes if it is large or old enough, or if told to. */
struct batch *builder_take_batch(struct builder *builder, bool closes_window);

/* The bytes that a builder held after its last batch. */
struct builder_memory {
    size_t open_zones;
    size_t snapshot; /* the open zones as each batch saves them, before compression */
    size_t window;   /* freed when the window closes */
};

struct builder_memory builder_memory(const struct builder *builder);
