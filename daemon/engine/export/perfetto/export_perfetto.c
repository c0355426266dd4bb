/* Perfetto's native trace. Each row is a sequence of its own, with an incremental clock, its track
 * as the default, and names interned on first use. */
#include "export/perfetto/perfetto_packet.h"
#include "export/perfetto/perfetto_ui.h"
#include "export/serve/tcp_port.h"

#include "base/map.h"
#include "base/text.h"

#include <errno.h>

// clang-format off
enum { DEFAULTS_EVENT = 11, DEFAULTS_CLOCK_ID = 58 };
enum { CLOCKS_CLOCK = 1, CLOCKS_PRIMARY = 2, CLOCK_FIELD_ID = 1, CLOCK_TIME = 2, CLOCK_INCREMENTAL = 3 };
enum { TRACK_UUID = 1, TRACK_NAME = 2, TRACK_OF_PROCESS = 3, TRACK_OF_THREAD = 4, TRACK_PARENT = 5,
       TRACK_OF_COUNTER = 8 };
enum { OWNER_PID = 1, THREAD_TID = 2, THREAD_NAME = 5, PROCESS_NAME = 6, COUNTER_UNIT_NAME = 6 };
enum { FIELD_CATEGORY_ID = 3, FIELD_ANNOTATION = 4, FIELD_TYPE = 9, FIELD_NAME_ID = 10, FIELD_TRACK = 11,
       FIELD_LOG = 21, FIELD_CATEGORY = 22, FIELD_NAME = 23, FIELD_INTEGER = 30, FIELD_LOCATION_ID = 34,
       FIELD_DOUBLE = 44, FIELD_FLOW = 47, FIELD_LAST_FLOW = 48 };
enum { TYPE_BEGIN = 1, TYPE_END, TYPE_INSTANT, TYPE_COUNTER };
enum { ANNOTATION_BOOLEAN = 2, ANNOTATION_INTEGER = 4, ANNOTATION_DOUBLE = 5, ANNOTATION_TEXT = 6, ANNOTATION_NAME = 10 };
enum { LOG_LOCATION_ID = 1, LOG_BODY_ID = 2, LOG_PRIORITY = 3, PRIORITY_VERBOSE = 2, PRIORITY_FATAL = 7 };
enum { INTERNED_CATEGORY = 1, INTERNED_NAME = 2, INTERNED_LOCATION = 4, INTERNED_BODY = 20 };
enum { LOCATION_FUNCTION = 3, LOCATION_LINE = 4 };
// clang-format on

/* DEEPEST: older readers give wrong durations past this depth. BROWSER_SLICES: browsers run out of
 * memory at about this many slices. */
enum { DEEPEST = 250, BROWSER_SLICES = 15000000 };

struct row_sequence {
    uint64_t messages, descriptions;
    size_t length;
    uint8_t interned[]; /* a bit for each site */
};

static uint64_t sequence_of(const struct timeline_row *row) {
    return FIRST_ROW_SEQUENCE + row->number - 1;
}

static uint64_t uuid_of(const struct timeline_process *process) {
    return (uint64_t)process->number << 32;
}

static void write_clock(struct bytes *out, unsigned id, int64_t time) {
    size_t clock = protobuf_open(out, CLOCKS_CLOCK);
    protobuf_number(out, CLOCK_FIELD_ID, id);
    protobuf_number(out, CLOCK_TIME, (uint64_t)time);
    if (id == SEQUENCE_CLOCK)
        protobuf_number(out, CLOCK_INCREMENTAL, 1);
    protobuf_close(out, clock);
}

static void add_process(void *data, const struct timeline_process *process) {
    struct bytes *out = ((struct perfetto_writer *)data)->out;
    size_t packet = open_packet(out, SEQUENCE_OF_TRACKS, 0),
           track = protobuf_open(out, PACKET_TRACK);
    protobuf_number(out, TRACK_UUID, uuid_of(process));
    size_t owner = protobuf_open(out, TRACK_OF_PROCESS);
    protobuf_number(out, OWNER_PID, (uint64_t)process->pid);
    protobuf_text(out, PROCESS_NAME, process->process->name);
    protobuf_close(out, owner);
    protobuf_close(out, track);
    protobuf_close(out, packet);
}

static void describe_track(struct bytes *out, const struct timeline_row *row) {
    size_t packet = open_packet(out, SEQUENCE_OF_TRACKS, 0),
           track = protobuf_open(out, PACKET_TRACK);
    protobuf_number(out, TRACK_UUID, row->number);
    if (row->kind == ROW_THREAD) {
        size_t thread = protobuf_open(out, TRACK_OF_THREAD);
        protobuf_number(out, OWNER_PID, (uint64_t)row->owner->pid);
        protobuf_number(out, THREAD_TID, (uint64_t)row->tid);
        protobuf_text(out, THREAD_NAME, row->name);
        protobuf_close(out, thread);
    } else {
        protobuf_text(out, TRACK_NAME, row->name);
        protobuf_number(out, TRACK_PARENT, uuid_of(row->owner));
    }
    if (row->kind == ROW_COUNTER) {
        size_t counter = protobuf_open(out, TRACK_OF_COUNTER);
        if (row->unit[0])
            protobuf_text(out, COUNTER_UNIT_NAME, row->unit);
        protobuf_close(out, counter);
    }
    protobuf_close(out, track);
    protobuf_close(out, packet);
}

/* The sequence's clock starts at 0, as the row's time does. */
static void add_row(void *data, struct timeline_row *row) {
    struct bytes *out = ((struct perfetto_writer *)data)->out;
    describe_track(out, row);
    size_t packet = open_packet(out, sequence_of(row), STATE_CLEARED);
    size_t defaults = protobuf_open(out, PACKET_DEFAULTS);
    protobuf_number(out, DEFAULTS_CLOCK_ID, SEQUENCE_CLOCK);
    size_t event = protobuf_open(out, DEFAULTS_EVENT);
    protobuf_number(out, FIELD_TRACK, row->number);
    protobuf_close(out, event);
    protobuf_close(out, defaults);
    size_t clocks = protobuf_open(out, PACKET_CLOCKS);
    write_clock(out, MONOTONIC_CLOCK, 0);
    write_clock(out, SEQUENCE_CLOCK, 0);
    protobuf_close(out, clocks);
    protobuf_close(out, packet);
    row->data = g_new0(struct row_sequence, 1);
}

static inline bool is_interned(const struct timeline_row *row, uint32_t id) {
    const struct row_sequence *sequence = row->data;
    return id / 8 < sequence->length && sequence->interned[id / 8] >> id % 8 & 1;
}

/* A row earns the room for its bits as it describes sites. Otherwise many rows with one late site
 * each would take rows times sites. Until then, a late site is described again at each use. */
static void mark_interned(struct timeline_row *row, uint32_t id) {
    enum { BYTES_A_DESCRIPTION = 256 };
    struct row_sequence *sequence = row->data;
    if (id / 8 >= BYTES_A_DESCRIPTION * ++sequence->descriptions)
        return;
    if (G_UNLIKELY(id / 8 >= sequence->length)) {
        size_t length = id / 4 + 1;
        row->data = sequence = g_realloc(sequence, sizeof(*sequence) + length);
        memset(sequence->interned + sequence->length, 0, length - sequence->length);
        sequence->length = length;
    }
    sequence->interned[id / 8] |= 1 << id % 8;
}

static G_GNUC_NO_INLINE void describe_site(struct bytes *out, struct timeline_row *row,
                                           const struct site *site, uint64_t id) {
    mark_interned(row, site->id);
    size_t packet = open_packet(out, sequence_of(row), NEEDS_STATE),
           interned = protobuf_open(out, PACKET_INTERNED);
    intern_text(out, INTERNED_NAME, id, site->name);
    if (site->category[0])
        intern_text(out, INTERNED_CATEGORY, id, site->category);
    size_t location = protobuf_open(out, INTERNED_LOCATION);
    protobuf_number(out, ENTRY_ID, id);
    protobuf_text(out, ENTRY_TEXT, site->file);
    protobuf_text(out, LOCATION_FUNCTION, site->function);
    protobuf_number(out, LOCATION_LINE, site->line);
    protobuf_close(out, location);
    protobuf_close(out, interned);
    protobuf_close(out, packet);
}

/* Returns the id of the site's name, category and location. */
static inline uint64_t intern_site(struct bytes *out, struct timeline_row *row,
                                   const struct site *site) {
    if (G_UNLIKELY(!is_interned(row, site->id)))
        describe_site(out, row, site, site->id + 1);
    return site->id + 1;
}

struct open_event {
    size_t packet, event;
};

static inline struct open_event open_event(struct bytes *out, const struct timeline_row *row,
                                           int64_t time, unsigned type) {
    struct open_event open = {.packet = open_packet(out, sequence_of(row), NEEDS_STATE)};
    protobuf_number(out, PACKET_TIME, (uint64_t)(time - row->time));
    open.event = protobuf_open(out, PACKET_EVENT);
    protobuf_number(out, FIELD_TYPE, type);
    return open;
}

static inline void close_event(struct bytes *out, struct open_event open) {
    protobuf_close(out, open.event);
    protobuf_close(out, open.packet);
}

/* Writes a zone's begin or end. These are nearly all of a trace, and each is short enough for its
 * lengths to take one byte. A begin has its site's @id, and an end has none. */
static inline void write_edge(struct bytes *out, const struct timeline_row *row, int64_t time,
                              uint64_t id, bool has_category) {
    uint8_t *packet = bytes_reserve(out, 128) + 2;
    uint8_t *at = protobuf_put_number(packet, PACKET_SEQUENCE, sequence_of(row));
    at = protobuf_put_number(at, PACKET_FLAGS, NEEDS_STATE);
    uint8_t *event = protobuf_put_number(at, PACKET_TIME, (uint64_t)(time - row->time)) + 2;
    at = protobuf_put_number(event, FIELD_TYPE, id ? TYPE_BEGIN : TYPE_END);
    if (id)
        at = protobuf_put_number(protobuf_put_number(at, FIELD_NAME_ID, id), FIELD_LOCATION_ID, id);
    if (has_category)
        at = protobuf_put_number(at, FIELD_CATEGORY_ID, id);
    event[-2] = PACKET_EVENT << 3 | WIRE_SIZED;
    event[-1] = (uint8_t)(at - event);
    packet[-2] = TRACE_PACKET << 3 | WIRE_SIZED;
    packet[-1] = (uint8_t)(at - packet);
    out->length = (size_t)(at - out->data);
}

static void begin(void *data, struct timeline_row *row, int64_t time, const struct site *site) {
    struct bytes *out = ((struct perfetto_writer *)data)->out;
    write_edge(out, row, time, intern_site(out, row, site), site->category[0]);
}

static G_GNUC_NO_INLINE void end_with_details(struct bytes *out, const struct timeline_row *row,
                                              int64_t time, const struct zone *zone) {
    struct open_event open = open_event(out, row, time, TYPE_END);
    g_autoptr(GArray) details = timeline_zone_details(row, zone);
    for (guint i = 0; i < details->len; i++) {
        const struct zone_detail *detail = &g_array_index(details, struct zone_detail, i);
        size_t annotation = protobuf_open(out, FIELD_ANNOTATION);
        protobuf_text(out, ANNOTATION_NAME, detail->key);
        struct cell value = detail->value;
        if (value.type == CELL_TEXT)
            protobuf_text(out, ANNOTATION_TEXT, value.text);
        else if (value.type == CELL_REAL)
            protobuf_fixed64(out, ANNOTATION_DOUBLE, (uint64_t)value.integer);
        else
            protobuf_number(out,
                            value.type == CELL_BOOLEAN ? ANNOTATION_BOOLEAN : ANNOTATION_INTEGER,
                            (uint64_t)value.integer);
        protobuf_close(out, annotation);
    }
    close_event(out, open);
}

static void end(void *data, struct timeline_row *row, int64_t time, const struct zone *zone) {
    struct bytes *out = ((struct perfetto_writer *)data)->out;
    if (G_UNLIKELY(timeline_has_details(zone)))
        end_with_details(out, row, time, zone);
    else
        write_edge(out, row, time, 0, false);
}

static uint64_t intern_body(struct bytes *out, struct timeline_row *row, const char *text) {
    uint64_t id = ++((struct row_sequence *)row->data)->messages;
    size_t packet = open_packet(out, sequence_of(row), NEEDS_STATE),
           interned = protobuf_open(out, PACKET_INTERNED);
    intern_text(out, INTERNED_BODY, id, text);
    protobuf_close(out, interned);
    protobuf_close(out, packet);
    return id;
}

static void instant(void *data, struct timeline_row *row, const struct event *event,
                    const char *name) {
    struct bytes *out = ((struct perfetto_writer *)data)->out;
    uint64_t location = intern_site(out, row, process_site(row->owner->process, event->site));
    uint64_t body = event->type == EVENT_MESSAGE ? intern_body(out, row, name) : 0;
    struct open_event open = open_event(out, row, event->time, TYPE_INSTANT);
    protobuf_text(out, FIELD_NAME, name);
    protobuf_text(out, FIELD_CATEGORY, timeline_instant_category(event));
    protobuf_number(out, FIELD_LOCATION_ID, location);
    if (event->type == EVENT_FLOW)
        protobuf_fixed64(out, event->flags == FLOW_FINISH ? FIELD_LAST_FLOW : FIELD_FLOW, event->a);
    if (body) {
        size_t log = protobuf_open(out, FIELD_LOG);
        protobuf_number(out, LOG_LOCATION_ID, location);
        protobuf_number(out, LOG_BODY_ID, body);
        protobuf_number(out, LOG_PRIORITY, MIN(PRIORITY_VERBOSE + event->flags, PRIORITY_FATAL));
        protobuf_close(out, log);
    }
    close_event(out, open);
}

static void count(void *data, struct timeline_row *row, const struct event *event) {
    struct bytes *out = ((struct perfetto_writer *)data)->out;
    struct open_event open = open_event(out, row, event->time, TYPE_COUNTER);
    if (event->flags & PLOT_IS_DOUBLE)
        protobuf_fixed64(out, FIELD_DOUBLE, event->a);
    else
        protobuf_number(out, FIELD_INTEGER, event->a);
    close_event(out, open);
}

/* Suggests a range that would hold half of BROWSER_SLICES, if the slices were spread evenly. */
static void suggest_a_window(const struct export_job *job) {
    const struct process *process = job->catalog->processes->pdata[0];
    const struct run *run = process->run;
    double since_ms = (double)(MAX(process->since, run->start) - run->start) / 1e6;
    double until_ms = (double)(MIN(process->until, run->end) - run->start) / 1e6;
    double length_ms = (until_ms - since_ms) * BROWSER_SLICES / 2 / (double)job->slices;
    table_note(job->report, NOTE_DETAIL,
               "%s slices are more than a browser is likely to hold (about 15 million); choose a "
               "window, such as --since %.0fms --until %.0fms.",
               text_count(job->slices).text, since_ms, since_ms + MAX(length_ms, 1));
}

static int write_trace(struct export_job *job, struct error *err) {
    static const struct timeline_writer writer = {add_process,
                                                  add_row,
                                                  begin,
                                                  end,
                                                  instant,
                                                  count,
                                                  DEEPEST,
                                                  .joins_flows = true,
                                                  .sample = perfetto_add_sample,
                                                  .cpu_switch = perfetto_add_switch};
    struct bytes *out = &job->output->pending;
    const struct run *run = job->catalog->runs->pdata[0];
    size_t packet = open_packet(out, SEQUENCE_OF_TRACKS, STATE_CLEARED),
           clocks = protobuf_open(out, PACKET_CLOCKS);
    write_clock(out, MONOTONIC_CLOCK, 0);
    write_clock(out, BOOT_CLOCK, 0); /* readers take ftrace's times to be by this one */
    write_clock(out, REALTIME_CLOCK, run->unix_start - run->start);
    protobuf_number(out, CLOCKS_PRIMARY, MONOTONIC_CLOCK);
    protobuf_close(out, clocks);
    protobuf_close(out, packet);
    struct perfetto_writer perfetto = {out};
    int result = timeline_write(job, &writer, &perfetto, err);
    perfetto_forget_samples(&perfetto);
    if (job->slices > BROWSER_SLICES)
        suggest_a_window(job);
    return result;
}

static int write_or_serve(struct export_job *job, struct error *err) {
    if (export_flag(job, "open"))
        return perfetto_ui_serve(job, write_trace, err);
    if (export_flag(job, "port") || export_flag(job, "origin"))
        return error_set(err, -EINVAL, "--port and --origin are for --open");
    return write_trace(job, err);
}

const struct exporter exporter_perfetto = {
    .name = "perfetto",
    .summary = "a timeline of every kind of event, for ui.perfetto.dev",
    .write = write_or_serve,
    .is_binary = true,
    .delivery_flags = {"open"},
    .flags =
        (const struct flag[]){
            {"open", 0, NULL, "show it in the Perfetto UI, served from loopback port 9001"},
            {"origin", 0, "URL", "where that UI is, if not at https://ui.perfetto.dev"},
            EXPORT_FLAG_PORT,
            {0},
        },
    .can_follow = true,
};
