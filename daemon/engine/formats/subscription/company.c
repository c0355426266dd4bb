#include "formats/subscription/company.h"

#include "base/map.h"
#include "store/samples.h"
#include "store/schema.h"

#include <inttypes.h>

/* Frames that start and never finish must not add up. */
enum { MOST_OPEN_FRAMES = 4096 };

struct acquaintance {
    const char *state; /* as last told */
    int64_t lost_told[LOSS_KINDS], lost_in_events[LOSS_KINDS];
    GHashTable *frame_starts; /* times, by name and for pairs by track */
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
    g_hash_table_unref(known->frame_starts);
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

void company_tell_frame(struct company *company, const struct item *item, int64_t over_ns) {
    const struct event *event = &item->event;
    GHashTable *starts = acquaintance_of(company, item->process)->frame_starts;
    g_autofree char *key =
        g_strdup_printf("%" PRIu32 " %s", event->flags == FRAME_MARK ? 0 : item->track,
                        process_site(item->process, event->site)->name);
    int64_t start = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(starts, key));
    bool is_timed = event->flags != FRAME_START && start > 0 && start <= event->time;
    if (g_hash_table_size(starts) > MOST_OPEN_FRAMES)
        g_hash_table_remove_all(starts);
    if (event->flags == FRAME_FINISH)
        g_hash_table_remove(starts, key);
    else
        g_hash_table_insert(starts, STEAL(key), GSIZE_TO_POINTER(event->time));
    if ((is_timed ? event->time - start : 0) >= over_ns)
        REPLY_ADD(company->reply,
                  ((struct source){item->process, item->track, event->site, NEWS_FRAME}),
                  event->time, CELL_STRING(frame_step_name(event->flags)),
                  is_timed ? CELL_INT(event->time - start) : CELL_NONE);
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
        known->frame_starts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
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
