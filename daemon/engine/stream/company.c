#include "stream/company.h"

#include "analysis/frame_tracker.h"
#include "analysis/scope.h"
#include "base/map.h"
#include "store/db/schema.h"
#include "store/read/samples.h"

struct acquaintance {
    const char *state; /* as last told */
    int64_t lost_told[LOSS_KINDS], lost_in_events[LOSS_KINDS];
    struct frame_tracker *frames;
    bool has_all_frames; /* @frames has seen the process from its start */
    struct frame_table *stack_frames;
};

struct company {
    struct selection *selection;
    struct reply *reply;
    bool tells_processes;
    GHashTable *acquaintances; /* by process id */
};

static void acquaintance_free(void *data) {
    struct acquaintance *known = data;
    frame_tracker_free(known->frames);
    frame_table_free(known->stack_frames);
    g_free(known);
}

struct company *company_new(struct selection *selection, struct reply *reply,
                            bool tells_processes) {
    struct company *company = g_new(struct company, 1);
    *company = (struct company){selection, reply, tells_processes, map_new(acquaintance_free)};
    return company;
}

void company_free(struct company *company) {
    if (company)
        g_hash_table_unref(company->acquaintances);
    g_free(company);
}

static struct acquaintance *acquaintance_of(struct company *company,
                                            const struct process *process) {
    return map_get(company->acquaintances, (uint64_t)process->id);
}

/* A loss is seen twice, and told once: while it is only counted, and when its thread has room
 * to record it. */
static void tell_loss(struct company *company, struct source source, int64_t time, unsigned kind,
                      int64_t total) {
    int64_t *told = &acquaintance_of(company, source.process)->lost_told[kind];
    if (total > *told)
        REPLY_ADD(company->reply, source, time, CELL_STRING(loss_kind_name(kind)),
                  CELL_INT(total - *told));
    *told = MAX(*told, total);
}

static void tell_pending_losses(struct company *company, struct process *process, bool silently) {
    struct acquaintance *known = acquaintance_of(company, process);
    int64_t totals[LOSS_KINDS];
    memcpy(totals, known->lost_in_events, sizeof(totals));
    struct latest {
        uint32_t track;
        int64_t time;
    } latest[LOSS_KINDS] = {0};
    {
        QUERY(rows, process->selection->database,
              "SELECT track, kind, count, end_ns FROM loss WHERE process = ? AND pending = 1"
              " AND end_ns >= ? AND start_ns <= ? ORDER BY end_ns",
              INTEGER(process->id), INTEGER(process->since), INTEGER(process->until));
        while (rows_next(&rows)) {
            uint32_t track = (uint32_t)rows_integer(&rows, 0);
            for (unsigned kind = 0; kind < LOSS_KINDS; kind++) {
                if (strcmp(loss_kind_name(kind), rows_text(&rows, 1)) != 0 ||
                    (track && !process_picks_track(process, track)))
                    continue;
                totals[kind] += rows_integer(&rows, 2);
                latest[kind] = (struct latest){track, rows_integer(&rows, 3)};
            }
        }
    }
    /* Only now that the query is over, since telling may wait for the viewer. */
    for (unsigned kind = 0; kind < LOSS_KINDS; kind++) {
        if (silently)
            known->lost_told[kind] = totals[kind];
        tell_loss(company, (struct source){process, latest[kind].track, 0, NEWS_LOSS},
                  latest[kind].time, kind, totals[kind]);
    }
}

void company_tell_loss(struct company *company, const struct item *item) {
    unsigned kind = item->event.flags < LOSS_KINDS ? item->event.flags : LOSS_OTHER;
    int64_t *total = &acquaintance_of(company, item->process)->lost_in_events[kind];
    *total += (int64_t)item->event.a;
    tell_loss(company, (struct source){item->process, item->track, 0, NEWS_LOSS}, item->event.time,
              kind, *total);
}

/* Starts the tracker afresh from the process's start, and returns what @finish then does. */
static struct frame_change replay_frames(struct acquaintance *known, const struct item *finish) {
    frame_tracker_free(known->frames);
    known->frames = frame_tracker_new();
    known->has_all_frames = true;
    struct scan_range past = {finish->process, 0, finish->event.time};
    CLEANUP(cursor_free)
    struct cursor *cursor =
        cursor_of_scan(finish->process->selection,
                       &(struct scan){&past, 1, FRAME_EVENTS, SCOPE_REPLAY | CURSOR_WITHOUT_ZONES});
    for (const struct item *item; (item = cursor_next(cursor));) {
        struct frame_change change = frame_tracker_apply(known->frames, item);
        if (item->event.time == finish->event.time && item->track == finish->track &&
            item->event.site == finish->event.site)
            return change;
    }
    return (struct frame_change){0};
}

void company_tell_frame(struct company *company, const struct item *item, int64_t over_ns) {
    struct acquaintance *known = acquaintance_of(company, item->process);
    struct frame_change change = frame_tracker_apply(known->frames, item);
    /* The right frame may have started before the subscription did. Reading the past is slow, so it
     * is done only when a finish has had to take another track's frame. */
    if (change.is_from_other_track && !known->has_all_frames)
        change = replay_frames(known, item);
    bool is_timed = frame_change_has_ordinary_frame(&change);
    int64_t duration = is_timed ? change.frame.end - change.frame.start : 0;
    if (duration >= over_ns && interval_end_is_picked(item))
        REPLY_ADD(company->reply,
                  ((struct source){item->process, item->track, item->event.site, NEWS_FRAME}),
                  item->event.time, CELL_STRING(frame_step_name(item->event.flags)),
                  is_timed ? CELL_INT(duration) : CELL_NONE);
}

void company_tell_sample(struct company *company, const struct item *item) {
    struct frame_table *table = acquaintance_of(company, item->process)->stack_frames;
    if ((item->event.b > table->paths->len || item->event.text_length) &&
        !samples_load_frames(company->selection->database, item->process->id, table))
        scan_note_damage(&company->selection->status, -item->process->id, false);
    uint32_t numbers[SAMPLE_MAX_FRAMES], count = frame_table_stack(table, &item->event, numbers);
    g_autoptr(GString) stack = g_string_new(NULL);
    for (uint32_t i = 0; i < count; i++)
        g_string_append_printf(stack, "%s%s", i ? "\n" : "",
                               frame_table_get(table, numbers[i])->name);
    REPLY_ADD(company->reply, ((struct source){item->process, item->track, 0, NEWS_SAMPLE}),
              item->event.time, CELL_INT(item->event.a),
              CELL_STRING(frame_table_get(table, count ? numbers[0] : 0)->name),
              CELL_STRING(stack->str));
}

static void tell_process(struct company *company, struct process *process, bool starts) {
    int64_t time = starts ? process->start : process->end;
    if (!company->tells_processes || time < process->since || time > process->until)
        return;
    REPLY_ADD(company->reply, ((struct source){process, 0, 0, NEWS_PROCESS}), time,
              CELL_STRING(starts ? "start" : "end"),
              starts ? CELL_NONE : CELL_STRING(process->state),
              starts ? CELL_STRING(process->command) : CELL_NONE,
              starts || !process->cause[0] ? CELL_NONE : CELL_STRING(process->cause));
}

static gboolean is_forgotten(void *id, void *known, void *selection) {
    (void)known;
    return !g_hash_table_contains(((struct selection *)selection)->processes_by_id, id);
}

void company_meet(struct company *company, bool silently) {
    g_hash_table_foreach_remove(company->acquaintances, is_forgotten, company->selection);
    POINTERS_FOR_EACH(struct process, process, company->selection->processes) {
        if (acquaintance_of(company, process))
            continue;
        struct acquaintance *known = g_new0(struct acquaintance, 1);
        known->state = silently ? process->state : PROCESS_RUNNING;
        known->frames = frame_tracker_new();
        known->has_all_frames = !silently && process->since == 0;
        known->stack_frames = frame_table_new();
        map_set(company->acquaintances, (uint64_t)process->id, known);
        if (silently)
            tell_pending_losses(company, process, true);
        else
            tell_process(company, process, true);
    }
}

bool company_sees_end(struct company *company, const struct process *process) {
    return strcmp(acquaintance_of(company, process)->state, PROCESS_RUNNING) == 0 &&
           strcmp(process->state, PROCESS_RUNNING) != 0;
}

void company_tell_endings(struct company *company) {
    POINTERS_FOR_EACH(struct process, process, company->selection->processes) {
        struct acquaintance *known = acquaintance_of(company, process);
        tell_pending_losses(company, process, false);
        if (strcmp(process->state, known->state) != 0 &&
            strcmp(process->state, PROCESS_RUNNING) != 0)
            tell_process(company, process, false);
        known->state = process->state;
    }
}
