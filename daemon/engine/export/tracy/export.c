/* Serves a catalog to one Tracy viewer, as if it were a program that is being profiled. */
#include "export/tracy/state.h"

#include "analysis/event_filter.h"
#include "base/map.h"
#include "base/text.h"
#include "store/db/schema.h"
#include "store/read/counts.h"
#include "store/read/sampled_threads.h"

#include <errno.h>

enum { USUAL_PORT = 8086 };

static const char *const repair_notes[REPAIRS] = {
    [REPAIR_SHARED_LOCATION] = "Zones counted as (other names), past 30,000 source locations",
    [REPAIR_FOLDED_THREAD] = "Threads and other rows past the first 4,096, put in (other threads)",
    [REPAIR_NO_THREAD] = "Events of those left out, which need a thread of their own",
    [REPAIR_SPLIT_LOCK] = "Locks split into parts, since Tracy allows 64 threads on one",
    [REPAIR_FAILED_WAIT] = "Lock waits that failed, shown as ending in a hold of no length",
    [REPAIR_UNMATCHED_UNLOCK] = "Unlocks left out, since nothing held the lock",
    [REPAIR_UNMATCHED_FREE] = "Frees left out, since their allocations are not known",
    [REPAIR_DOUBLE_ALLOC] = "Frees made up, since a live address was allocated again",
    [REPAIR_UNBALANCED_FRAME] = "Frames left out, for a second start or for want of one",
    [REPAIR_OUT_OF_ORDER] = "Lock, memory and frame events moved later, to keep them in order",
    [REPAIR_EMPTY_STACK] = "Samples left out, since they have no stack",
    [REPAIR_HIGH_CPU] = "Context switches left out, since Tracy has only 256 CPUs",
    [REPAIR_SAMPLED_BLOCK] = "Sampled blocks, each enlarged to the bytes that it stands for",
};

static int64_t last_time(const struct catalog *catalog) {
    int64_t last = 0;
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        last = MAX(last, process_last_time(process));
    return last;
}

/* Tracy's time 0 is the start of the range or the run. A later origin is used only if Tracy's times
 * could not otherwise hold all the events. */
static int choose_origin(struct catalog *catalog, int64_t *origin, struct error *err) {
    const struct run *run = catalog->runs->pdata[0];
    int64_t first = TRACE_MAX_TIME, last = last_time(catalog);
    *origin = TRACE_MAX_TIME;
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        first = MIN(first, MAX(counts_first_event_time(process), process->since));
        *origin = MIN(*origin, MIN(first, MAX(process->run->start, process->since)));
    }
    if (catalog->processes->len == 0)
        *origin = run->start;
    if (last - *origin > TRACY_LONGEST_NS)
        *origin = first;
    if (last - *origin > TRACY_LONGEST_NS)
        return error_set(err, -ERANGE,
                         "Tracy holds 39 hours, and these events span %.0f; choose a window, such "
                         "as --since -1h",
                         (double)(last - first) / 3.6e12);
    return 0;
}

static int64_t sampling_period(struct catalog *catalog) {
    if (!catalog_was_sampled(catalog))
        return 0;
    CLEANUP(sample_cursor_free) struct sample_cursor *samples = sample_cursor_new(catalog);
    const struct sample *first = sample_cursor_next(samples);
    return first ? (int64_t)first->item.event.a : 0;
}

static int wait_for_viewer(struct tracy_wire **out, struct export_job *job, struct error *err) {
    struct catalog *catalog = job->catalog;
    const struct run *run = catalog->runs->pdata[0];
    const struct process *first = catalog->processes->len ? catalog->processes->pdata[0] : NULL;
    struct tracy_welcome welcome = {.program = run->name[0] ? run->name
                                               : first      ? first->name
                                                            : run->command,
                                    .host_info = job->report->title,
                                    .pid = first ? first->pid : 0,
                                    .sampling_period = sampling_period(catalog)};
    TRY(choose_origin(catalog, &welcome.origin, err));
    welcome.unix_time = run->unix_start + MAX(welcome.origin - run->start, 0);
    const char *address = export_flag(job, "listen");
    CLEANUP(tcp_port_free) struct tcp_port *port = NULL;
    struct tcp_port_options options = {.address = address,
                                       .number = export_flag(job, "port"),
                                       .usual_number = USUAL_PORT,
                                       .greeting_bytes = sizeof(struct tracy_greeting),
                                       .is_asked_to_stop = export_is_asked_to_stop};
    TRY(tcp_port_open(&port, &options, err));
    log_line("waiting for Tracy's viewer or tracy-capture to connect to %s, port %u",
             address ? address : "127.0.0.1", tcp_port_number(port));
    return tracy_wire_accept(out, port, &welcome, err);
}

static void catch_up(struct tracy *tracy, struct process *process) {
    if (process->since == 0 || !g_hash_table_add(tracy->caught_up, process))
        return;
    tracy_locks_catch_up(tracy, process);
    tracy_pools_catch_up(tracy, process);
}

static void add_paired_events(struct tracy *tracy, struct export_job *job) {
    CLEANUP(cursor_free)
    struct cursor *cursor =
        follow_cursor(&job->following, tracy_row_writer.own_types, CURSOR_REPLAY);
    for (const struct item *item; (item = cursor_next(cursor));) {
        export_note_progress(job, item);
        if (item->event.time >= item->process->since)
            catch_up(tracy, item->process);
        if (item->event.type == EVENT_LOCK)
            tracy_locks_add(tracy, item);
        else if (item->event.type == EVENT_FRAME)
            tracy_frames_add(tracy, item);
        else
            tracy_pools_add(tracy, item);
    }
}

static void finish_process(struct tracy *tracy, struct process *process) {
    if (process->since > process_last_time(process))
        return;
    catch_up(tracy, process);
    if (strcmp(process->state, PROCESS_KILLED) == 0 && process->end <= process->until)
        tracy_report_crash(tracy, process);
}

static void release_spent(void *data, const GPtrArray *spent) {
    struct tracy *tracy = data;
    POINTERS_FOR_EACH(struct process, process, spent)
        finish_process(tracy, process);
    tracy_frames_finish(tracy, true);
    timeline_release_spent(tracy->timeline, spent);
    POINTERS_FOR_EACH(const struct process, process, spent) {
        tracy_locks_forget(tracy, process);
        map_remove(tracy->pools, (uint64_t)process->id);
        tracy_names_forget(tracy->names, process);
        g_hash_table_remove(tracy->caught_up, process);
    }
}

static int send_events(struct tracy *tracy, struct export_job *job, struct error *err) {
    struct catalog *catalog = job->catalog;
    for (int more = 1; more;) {
        timeline_add_round(tracy->timeline);
        if (!job->is_idle)
            add_paired_events(tracy, job);
        tracy_wire_flush(tracy->wire);
        TRY(more = export_next_round(job, err));
        if (last_time(catalog) - tracy->wire->origin > TRACY_LONGEST_NS) {
            table_note(job->report, NOTE_STOPPED,
                       "It stopped following, since Tracy holds only 39 hours.");
            break;
        }
        export_drop_spent(job, release_spent, tracy);
    }
    POINTERS_FOR_EACH(struct process, process, catalog->processes)
        finish_process(tracy, process);
    tracy_frames_finish(tracy, false);
    timeline_finish(tracy->timeline);
    tracy_rows_rest(tracy);
    return 0;
}

static bool viewer_has_left(void *wire) {
    return ((const struct tracy_wire *)wire)->is_closed;
}

static void tracy_clear(struct tracy *tracy) {
    g_hash_table_unref(tracy->caught_up);
    g_hash_table_unref(tracy->frames);
    g_hash_table_unref(tracy->pools);
    tracy_locks_free(tracy->locks);
    tracy_rows_free(tracy->rows);
    timeline_free(tracy->timeline);
    tracy_names_free(tracy->names);
}

static int serve(struct export_job *job, struct error *err) {
    CLEANUP(tracy_wire_free) struct tracy_wire *wire = NULL;
    TRY(wait_for_viewer(&wire, job, err));
    log_line("Tracy %s has connected", wire->release);
    struct tracy tracy = {.wire = wire,
                          .names = tracy_names_new(wire),
                          .rows = tracy_rows_new(),
                          .locks = tracy_locks_new(),
                          .pools = tracy_pools_new(),
                          .frames = tracy_frames_new(),
                          .caught_up = map_new(NULL)};
    tracy.timeline = timeline_new(job, &tracy_row_writer, &tracy);
    job->catalog->status.interrupted = viewer_has_left;
    job->catalog->status.interrupted_data = wire;
    int result = send_events(&tracy, job, err);
    job->catalog->status.interrupted = NULL;
    bool has_left = wire->is_closed;
    if (result == 0)
        tracy_wire_finish(wire);
    if (has_left || (result == 0 && !wire->is_satisfied))
        table_note(job->report, NOTE_STOPPED, "The viewer left before the end.");
    for (size_t repair = 0; repair < REPAIRS; repair++)
        if (tracy.repairs[repair])
            table_note(job->report, NOTE_REPAIRED, "%s: %s.", repair_notes[repair],
                       text_count(tracy.repairs[repair]).text);
    tracy_clear(&tracy);
    return result == -EINTR ? 0 : result;
}

const struct exporter exporter_tracy = {
    .name = "tracy",
    .summary = "a timeline, served on port 8086 to Tracy's viewer or tracy-capture",
    .write = serve,
    .flags =
        (const struct flag[]){
            EXPORT_FLAG_PORT,
            {"listen", 0, "ADDRESS", "serve at this IP address, in place of loopback"},
            {0},
        },
    .can_follow = true,
    .delivers_itself = true,
};
