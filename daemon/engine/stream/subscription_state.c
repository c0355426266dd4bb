#include "stream/subscription_state.h"

#include "analysis/event_filter.h"
#include "analysis/frame_tracker.h"
#include "base/map.h"
#include "store/db/schema.h"
#include "store/read/counts.h"
#include "store/read/sample_cursor.h"

struct process_state {
    const char *state; /* as last sent */
    int64_t lost_told[LOSS_KINDS], lost_in_events[LOSS_KINDS];
    struct frame_tracker *frames;
    struct frame_table *stack_frames;
};

struct subscription_state {
    struct catalog *catalog;
    struct reply *reply;
    bool tells_processes;
    GHashTable *process_states; /* by process id */
};

static void process_state_free(void *data) {
    struct process_state *known = data;
    frame_tracker_free(known->frames);
    frame_table_free(known->stack_frames);
    g_free(known);
}

struct subscription_state *subscription_state_new(struct catalog *catalog, struct reply *reply,
                                                  bool tells_processes) {
    struct subscription_state *subscription_state = g_new(struct subscription_state, 1);
    *subscription_state =
        (struct subscription_state){catalog, reply, tells_processes, map_new(process_state_free)};
    return subscription_state;
}

void subscription_state_free(struct subscription_state *subscription_state) {
    if (subscription_state)
        g_hash_table_unref(subscription_state->process_states);
    g_free(subscription_state);
}

static struct process_state *process_state_of(struct subscription_state *subscription_state,
                                              const struct process *process) {
    return map_get(subscription_state->process_states, (uint64_t)process->id);
}

/* The store reports a loss twice: first as a pending count, and again when its thread has room to
 * write a record. So send only the part of @total that has not been sent yet. */
static void tell_loss(struct subscription_state *subscription_state, struct stream_source source,
                      int64_t time, unsigned kind, int64_t total) {
    int64_t *told = &process_state_of(subscription_state, source.process)->lost_told[kind];
    if (total > *told)
        REPLY_ADD(subscription_state->reply, source, time, CELL_STRING(loss_kind_name(kind)),
                  CELL_INT(total - *told));
    *told = MAX(*told, total);
}

static void tell_pending_losses(struct subscription_state *subscription_state,
                                struct process *process, bool silently) {
    struct process_state *known = process_state_of(subscription_state, process);
    int64_t totals[LOSS_KINDS];
    memcpy(totals, known->lost_in_events, sizeof(totals));
    struct loss_count latest[LOSS_KINDS] = {0};
    g_autoptr(GArray) pending = counts_pending_losses(process);
    ARRAY_FOR_EACH(const struct loss_count, loss, pending) {
        if (loss->track && !process_picks_track(process, loss->track))
            continue;
        totals[loss->kind] += loss->count;
        latest[loss->kind] = *loss;
    }
    for (unsigned kind = 0; kind < LOSS_KINDS; kind++) {
        if (silently)
            known->lost_told[kind] = totals[kind];
        tell_loss(subscription_state,
                  (struct stream_source){process, latest[kind].track, 0, EVENT_GROUP_LOSS},
                  latest[kind].end, kind, totals[kind]);
    }
}

void subscription_state_tell_loss(struct subscription_state *subscription_state,
                                  const struct item *item) {
    unsigned kind = item->event.flags < LOSS_KINDS ? item->event.flags : LOSS_OTHER;
    int64_t *total = &process_state_of(subscription_state, item->process)->lost_in_events[kind];
    *total += (int64_t)item->event.a;
    tell_loss(subscription_state,
              (struct stream_source){item->process, item->track, 0, EVENT_GROUP_LOSS},
              item->event.time, kind, *total);
}

void subscription_state_tell_frame(struct subscription_state *subscription_state,
                                   const struct item *item, int64_t over_ns) {
    struct process_state *known = process_state_of(subscription_state, item->process);
    struct frame_change change = frame_tracker_apply_live(known->frames, item);
    bool is_timed = frame_change_has_ordinary_frame(&change);
    int64_t duration = is_timed ? change.frame.end - change.frame.start : 0;
    if (duration >= over_ns && interval_end_is_picked(item))
        REPLY_ADD(subscription_state->reply,
                  ((struct stream_source){item->process, item->track, item->event.site,
                                          EVENT_GROUP_FRAME}),
                  item->event.time, CELL_STRING(event_words(&item->event)->step),
                  is_timed ? CELL_INT(duration) : CELL_NONE);
}

void subscription_state_tell_sample(struct subscription_state *subscription_state,
                                    const struct item *item) {
    struct frame_table *table = process_state_of(subscription_state, item->process)->stack_frames;
    if ((item->event.b > table->paths->len || item->event.text_length) &&
        !samples_load_frames(subscription_state->catalog->database, item->process->id, table))
        scan_note_damage(&subscription_state->catalog->status, -item->process->id, false);
    uint32_t numbers[SAMPLE_MAX_FRAMES], count = frame_table_stack(table, &item->event, numbers);
    g_autoptr(GString) stack = g_string_new(NULL);
    for (uint32_t i = 0; i < count; i++)
        g_string_append_printf(stack, "%s%s", i ? "\n" : "",
                               frame_table_get(table, numbers[i])->name);
    REPLY_ADD(subscription_state->reply,
              ((struct stream_source){item->process, item->track, 0, EVENT_GROUP_SAMPLE}),
              item->event.time, CELL_INT(item->event.a),
              CELL_STRING(frame_table_get(table, count ? numbers[0] : 0)->name),
              CELL_STRING(stack->str));
}

static void tell_process(struct subscription_state *subscription_state, struct process *process,
                         bool starts) {
    int64_t time = starts ? process->start : process->end;
    if (!subscription_state->tells_processes || time < process->since || time > process->until)
        return;
    REPLY_ADD(subscription_state->reply,
              ((struct stream_source){process, 0, 0, EVENT_GROUP_PROCESS}), time,
              CELL_STRING(starts ? "start" : "end"),
              starts ? CELL_NONE : CELL_STRING(process->state),
              starts ? CELL_STRING(process->command) : CELL_NONE,
              starts || !process->cause[0] ? CELL_NONE : CELL_STRING(process->cause));
}

static gboolean is_forgotten(void *id, void *known, void *catalog) {
    (void)known;
    return !g_hash_table_contains(((struct catalog *)catalog)->processes_by_id, id);
}

void subscription_state_meet(struct subscription_state *subscription_state, bool silently) {
    g_hash_table_foreach_remove(subscription_state->process_states, is_forgotten,
                                subscription_state->catalog);
    POINTERS_FOR_EACH(struct process, process, subscription_state->catalog->processes) {
        if (process_state_of(subscription_state, process))
            continue;
        struct process_state *known = g_new0(struct process_state, 1);
        known->state = silently ? process->state : PROCESS_RUNNING;
        known->frames = frame_tracker_new();
        known->stack_frames = frame_table_new();
        map_set(subscription_state->process_states, (uint64_t)process->id, known);
        if (silently)
            tell_pending_losses(subscription_state, process, true);
        else
            tell_process(subscription_state, process, true);
    }
}

bool subscription_state_sees_end(struct subscription_state *subscription_state,
                                 const struct process *process) {
    return strcmp(process_state_of(subscription_state, process)->state, PROCESS_RUNNING) == 0 &&
           strcmp(process->state, PROCESS_RUNNING) != 0;
}

void subscription_state_tell_endings(struct subscription_state *subscription_state) {
    POINTERS_FOR_EACH(struct process, process, subscription_state->catalog->processes) {
        struct process_state *known = process_state_of(subscription_state, process);
        tell_pending_losses(subscription_state, process, false);
        if (strcmp(process->state, known->state) != 0 &&
            strcmp(process->state, PROCESS_RUNNING) != 0)
            tell_process(subscription_state, process, false);
        known->state = process->state;
    }
}
