/* The timeline's rows as Tracy's threads, fibers and plots. A thread's id is its name's key. */
#include "export/tracy/state.h"

#include "base/map.h"
#include "store/read/attributes.h"

#include <inttypes.h>

/* Each thread takes 64 KiB in the viewer, which allows 65,535 threads. Rows past MAX_OWN_THREADS
 * borrow one of the shared lanes for as long as they are in a zone. */
enum { MAX_OWN_THREADS = 4096, MAX_LANES = 56000 };
enum { FORMAT_NUMBER, FORMAT_MEMORY, FORMAT_PERCENT, FORMAT_WATT };
enum { WARNING_COLOR = 0xffb000 };

struct lane {
    uint32_t thread;
    bool is_taken;
    int64_t time;
};

/* A zone that has begun, as the viewer knows it. */
struct shown_zone {
    uint32_t site;
    bool has_stack;
};

struct row {
    uint32_t key;             /* of the thread or plot; 0 for a thread that is folded */
    uint32_t fiber_key, host; /* for a fiber; `host` is the thread that it last ran on */
    uint32_t lane;            /* from 1, while a folded row is in a zone */
    bool is_introduced, is_in_turn;
    uint32_t capacity;
    struct shown_zone zones[];
};

struct tracy_rows {
    const struct timeline_row *current; /* the row that the viewer will assign the next events to */
    const struct timeline_row *running; /* a fiber that the viewer has in a turn */
    uint32_t own_threads;
    GArray *lanes;
    guint last_lane;
    int64_t none_free_before; /* avoids a search for each span when many are open at once */
};

struct tracy_rows *tracy_rows_new(void) {
    struct tracy_rows *rows = g_new0(struct tracy_rows, 1);
    rows->lanes = g_array_new(FALSE, FALSE, sizeof(struct lane));
    return rows;
}

void tracy_rows_free(struct tracy_rows *rows) {
    g_array_unref(rows->lanes);
    g_free(rows);
}

static void add_process(void *data, const struct timeline_process *owner) {
    struct tracy *tracy = data;
    const struct process *process = owner->process;
    g_autofree char *text =
        g_strdup_printf("Run %" PRId64 ", %s[%" PRId64 "]: %s", process->run->id, process->name,
                        owner->pid, process->command);
    tracy_wire_pace(tracy->wire);
    tracy_put_text(tracy->wire, TRACY_FIRST_TEXT, text);
    tracy_put_item(tracy->wire, TRACY_APP_INFO);
    tracy_put_time(tracy->wire, 0);
}

static void add_plot(struct tracy *tracy, const struct timeline_row *row, struct row *own) {
    unsigned format = strcmp(row->unit, "bytes") == 0 ? FORMAT_MEMORY
                      : strcmp(row->unit, "%") == 0   ? FORMAT_PERCENT
                      : strcmp(row->unit, "W") == 0   ? FORMAT_WATT
                                                      : FORMAT_NUMBER;
    g_autofree char *name = format == FORMAT_NUMBER && row->unit[0]
                                ? g_strdup_printf("%s (%s)", row->name, row->unit)
                                : g_strdup(row->name);
    own->key = tracy_name_key(tracy->names, row->owner, name, true);
    struct tracy_wire *wire = tracy->wire;
    tracy_wire_pace(wire);
    tracy_put_item(wire, TRACY_PLOT_CONFIG);
    tracy_put(wire, own->key, 8);
    tracy_put(wire, format, 1);
    tracy_put(wire, false, 1); /* in steps */
    tracy_put(wire, true, 1);  /* filled */
    tracy_put(wire, 0, 4);     /* the colour */
}

static void add_row(void *data, struct timeline_row *row) {
    struct tracy *tracy = data;
    struct row *own = row->data = g_new0(struct row, 1);
    if (row->kind == ROW_COUNTER)
        return add_plot(tracy, row, own);
    if (tracy->rows->own_threads == MAX_OWN_THREADS) {
        tracy->repairs[REPAIR_FOLDED_THREAD]++;
        return;
    }
    tracy->rows->own_threads++;
    struct process *process = row->owner->process;
    const char *name = row->name[0] ? row->name : process->name;
    own->key = tracy_name_key(tracy->names, row->owner, name, false);
    if (row->kind == ROW_THREAD && process_track(process, row->track)->kind == TRACK_FIBER)
        own->fiber_key = tracy_name_key(tracy->names, row->owner, name, false);
}

static uint32_t other_threads(struct tracy *tracy) {
    return tracy_text_key(tracy->names, "(other threads)");
}

uint32_t tracy_thread_id(struct tracy *tracy, struct process *process, uint32_t track,
                         bool *is_own) {
    const struct row *own = timeline_thread(tracy->timeline, process, track)->data;
    if (is_own)
        *is_own = own->key;
    return own->key ? own->key : other_threads(tracy);
}

static void set_thread(struct tracy_wire *wire, uint32_t thread) {
    if (thread == wire->thread)
        return;
    tracy_put_item(wire, TRACY_THREAD);
    tracy_put(wire, wire->thread = thread, 4);
    wire->thread_time = 0;
}

static void leave_fiber(struct tracy *tracy, int64_t time) {
    const struct row *own = tracy->rows->running->data;
    tracy_put_item(tracy->wire, TRACY_FIBER_LEAVE);
    tracy_put_delta(tracy->wire, &tracy->wire->thread_time, time);
    tracy_put(tracy->wire, own->host, 4);
    tracy->rows->running = tracy->rows->current = NULL;
}

void tracy_rows_rest(struct tracy *tracy) {
    if (tracy->rows->running)
        leave_fiber(tracy, tracy->rows->running->time);
}

static void remove_row(void *data, struct timeline_row *row) {
    struct tracy *tracy = data;
    if (tracy->rows->running == row)
        tracy_rows_rest(tracy);
    if (tracy->rows->current == row)
        tracy->rows->current = NULL;
}

static void enter_fiber(struct tracy *tracy, const struct timeline_row *row, int64_t time) {
    struct tracy_wire *wire = tracy->wire;
    struct row *own = row->data;
    if (!own->host)
        own->host = other_threads(tracy);
    set_thread(wire, own->host);
    tracy_put_item(wire, TRACY_FIBER_ENTER);
    tracy_put_delta(wire, &wire->thread_time, time);
    tracy_put(wire, own->fiber_key, 8);
    tracy_put(wire, own->host, 4);
    tracy_put(wire, row->owner->number, 4); /* its group */
    tracy->rows->running = tracy->rows->current = row;
}

static struct lane *lane_of(const struct tracy *tracy, const struct row *own) {
    return &g_array_index(tracy->rows->lanes, struct lane, own->lane - 1);
}

static void switch_row(struct tracy *tracy, const struct timeline_row *row, int64_t time) {
    const struct row *own = row->data;
    tracy_rows_rest(tracy);
    tracy->rows->current = row;
    /* Rows come segment by segment, so a turn may be sent in parts. */
    if (own->fiber_key)
        enter_fiber(tracy, row, own->is_in_turn ? row->time : time);
    else
        set_thread(tracy->wire, own->key    ? own->key
                                : own->lane ? lane_of(tracy, own)->thread
                                            : other_threads(tracy));
}

static inline void go_to_row(struct tracy *tracy, const struct timeline_row *row, int64_t time) {
    tracy_wire_pace(tracy->wire);
    if (G_UNLIKELY(tracy->rows->current != row))
        switch_row(tracy, row, time);
}

/* The viewer takes this only after the thread's first event. */
static void introduce(struct tracy *tracy, const struct timeline_row *row) {
    struct row *own = row->data;
    struct tracy_wire *wire = tracy->wire;
    if (G_LIKELY(own->is_introduced) || own->fiber_key || !own->key)
        return;
    own->is_introduced = true;
    tracy_put_item(wire, TRACY_THREAD_GROUP);
    tracy_put(wire, own->key, 4);
    tracy_put(wire, row->owner->number, 4);
    tracy_put_item(wire, TRACY_PID_OF_THREAD);
    tracy_put(wire, own->key, 8);
    tracy_put(wire, (uint64_t)row->owner->pid, 8);
}

static void turn(void *data, struct timeline_row *fiber, struct timeline_row *thread,
                 const struct event *event) {
    struct tracy *tracy = data;
    struct row *own = fiber->data;
    if (!own->fiber_key)
        return;
    tracy_wire_pace(tracy->wire);
    if (event->type == EVENT_FIBER_ENTER || tracy->rows->running != fiber) {
        tracy_rows_rest(tracy);
        own->host = ((const struct row *)thread->data)->key;
        bool goes_on = event->type == EVENT_FIBER_LEAVE && own->is_in_turn;
        enter_fiber(tracy, fiber, goes_on ? fiber->time : event->time);
    }
    own->is_in_turn = event->type == EVENT_FIBER_ENTER;
    if (event->type == EVENT_FIBER_LEAVE)
        leave_fiber(tracy, event->time);
}

static void take_lane(struct tracy *tracy, struct row *own, int64_t time) {
    struct tracy_rows *rows = tracy->rows;
    GArray *lanes = rows->lanes;
    if (time >= rows->none_free_before) {
        int64_t earliest = INT64_MAX;
        for (guint tried = 0; tried < lanes->len && !own->lane; tried++) {
            guint index = (rows->last_lane + tried) % lanes->len;
            const struct lane *lane = &g_array_index(lanes, struct lane, index);
            own->lane = !lane->is_taken && lane->time <= time ? index + 1 : 0;
            earliest = lane->is_taken ? earliest : MIN(earliest, lane->time);
        }
        if (!own->lane)
            rows->none_free_before = earliest;
    }
    if (!own->lane && lanes->len < MAX_LANES) {
        g_autofree char *name = g_strdup_printf("(other threads %u)", lanes->len + 1);
        g_array_append_vals(lanes, &(struct lane){tracy_text_key(tracy->names, name)}, 1);
        own->lane = lanes->len;
    }
    if (own->lane) {
        lane_of(tracy, own)->is_taken = true;
        rows->last_lane = own->lane - 1;
        rows->current = NULL;
    }
}

static void put_zone_name(struct tracy_wire *wire, const char *name) {
    tracy_put_text(wire, TRACY_FIRST_TEXT, name);
    tracy_put_item(wire, TRACY_ZONE_NAME);
}

static void begin(void *data, struct timeline_row *row, int64_t time, const struct site *site) {
    struct tracy *tracy = data;
    const struct bytes *stack = row->stack;
    struct tracy_wire *wire = tracy->wire;
    struct row *own = row->data;
    if (G_UNLIKELY(!own->key) && row->depth == 0)
        take_lane(tracy, own, time);
    if (G_UNLIKELY(!own->key) && !own->lane) {
        tracy->repairs[REPAIR_NO_THREAD]++;
        return;
    }
    if (G_UNLIKELY(row->depth == own->capacity)) {
        uint32_t capacity = own->capacity = 2 * own->capacity + 4;
        row->data = own = g_realloc(own, sizeof(*own) + capacity * sizeof(own->zones[0]));
    }
    own->zones[row->depth] = (struct shown_zone){site->id, stack != NULL};
    go_to_row(tracy, row, time);
    if (G_UNLIKELY(stack)) {
        tracy_put_call_stack(tracy->names, row->owner,
                             call_stack_of_zone(row->owner->process, stack));
        tracy_put_item(wire, TRACY_STACK);
    }
    uint16_t location = tracy_location_key(tracy->names, row->owner, site);
    tracy_put_item(wire, stack ? TRACY_ZONE_BEGIN_WITH_STACK : TRACY_ZONE_BEGIN);
    tracy_put_short_delta(wire, wire->at - 1, tracy_delta(wire, &wire->thread_time, time));
    tracy_put(wire, location & ~TRACY_LOCATION_IS_SHARED, 8);
    if (G_UNLIKELY(location & TRACY_LOCATION_IS_SHARED)) {
        tracy->repairs[REPAIR_SHARED_LOCATION]++;
        put_zone_name(wire, site->name);
    }
    introduce(tracy, row);
}

/* Tracy has a place for the text, the value and the colour; the rest join the text. */
static void put_details(struct tracy_wire *wire, const struct timeline_row *row,
                        const struct zone *zone, bool has_stack) {
    g_autoptr(GArray) details = timeline_zone_details(row, zone);
    for (guint i = 0; details && i < details->len; i++) {
        const struct zone_detail *detail = &g_array_index(details, struct zone_detail, i);
        if (strcmp(detail->key, "color") == 0) {
            tracy_put_item(wire, TRACY_ZONE_COLOR);
            tracy_put(wire, zone->extras->color, 3);
        } else if (strcmp(detail->key, "value") == 0 && detail->value.integer >= 0) {
            tracy_put_item(wire, TRACY_ZONE_VALUE);
            tracy_put(wire, (uint64_t)detail->value.integer, 8);
        } else if (strcmp(detail->key, "stack") != 0 || !has_stack) {
            g_autoptr(GString) line = g_string_new(NULL);
            if (strcmp(detail->key, "text") != 0)
                g_string_printf(line, "%s: ", detail->key);
            if (detail->value.type == CELL_TEXT)
                g_string_append(line, detail->value.text);
            else
                attribute_append_json(line, detail->value);
            tracy_put_text(wire, TRACY_FIRST_TEXT, line->str);
            tracy_put_item(wire, TRACY_ZONE_TEXT);
        }
    }
}

static void end(void *data, struct timeline_row *row, int64_t time, const struct zone *zone) {
    struct tracy *tracy = data;
    struct tracy_wire *wire = tracy->wire;
    struct row *own = row->data;
    if (G_UNLIKELY(!own->key) && !own->lane)
        return;
    go_to_row(tracy, row, time);
    const struct shown_zone *begun = &own->zones[row->depth - 1];
    if (G_UNLIKELY(zone && zone->site != begun->site))
        put_zone_name(wire, process_site(row->owner->process, zone->site)->name);
    if (G_UNLIKELY(timeline_has_details(zone)))
        put_details(wire, row, zone, begun->has_stack);
    tracy_put_item(wire, TRACY_ZONE_END);
    tracy_put_short_delta(wire, wire->at - 1, tracy_delta(wire, &wire->thread_time, time));
    if (G_UNLIKELY(own->lane) && row->depth == 1) {
        *lane_of(tracy, own) = (struct lane){lane_of(tracy, own)->thread, false, time};
        tracy->rows->none_free_before = MIN(tracy->rows->none_free_before, time);
        own->lane = 0;
        tracy->rows->current = NULL;
    }
}

/* Before 0.14 a message has no severity, but for its text. */
static void put_message(struct tracy_wire *wire, int64_t time, unsigned severity, uint32_t color,
                        const char *text) {
    g_autofree char *labelled = wire->is_compact || severity == SEVERITY_INFO
                                    ? NULL
                                    : g_strdup_printf("%s: %s", severity_name(severity), text);
    tracy_put_text(wire, TRACY_FIRST_TEXT, labelled ? labelled : text);
    tracy_put_item(wire, color ? TRACY_MESSAGE_COLORED : TRACY_MESSAGE);
    tracy_put_time(wire, time);
    tracy_put(wire, color, color ? 3 : 0);
    tracy_put(wire, MIN(severity, SEVERITY_FATAL) << 4, wire->is_compact);
}

static void instant(void *data, struct timeline_row *row, const struct event *event,
                    const char *name) {
    struct tracy *tracy = data;
    go_to_row(tracy, row, event->time);
    if (event->type == EVENT_MESSAGE) {
        put_message(tracy->wire, event->time, event->flags, (uint32_t)event->a, name);
    } else if (event->type == EVENT_FLOW) {
        g_autofree char *text =
            g_strdup_printf("flow %s %" PRIu64 ": %s", name, event->a, event_words(event)->step);
        put_message(tracy->wire, event->time, SEVERITY_INFO, 0, text);
    } else if (event->type == EVENT_CRASH) {
        put_message(tracy->wire, event->time, SEVERITY_FATAL, WARNING_COLOR, name);
    } else if (event->type == EVENT_LOSS || event->type == EVENT_MISTAKE) {
        put_message(tracy->wire, event->time, SEVERITY_WARNING, WARNING_COLOR, name);
    } else {
        put_message(tracy->wire, event->time, SEVERITY_INFO, 0, name);
    }
    introduce(tracy, row);
}

static void count(void *data, struct timeline_row *row, const struct event *event) {
    struct tracy_wire *wire = ((struct tracy *)data)->wire;
    tracy_wire_pace(wire);
    tracy_put_item(wire, event->flags & PLOT_IS_DOUBLE ? TRACY_PLOT_DOUBLE : TRACY_PLOT_INTEGER);
    tracy_put(wire, ((const struct row *)row->data)->key, 8);
    tracy_put_delta(wire, &wire->thread_time, event->time);
    tracy_put(wire, event->a, 8);
}

static void add_sample(void *data, struct timeline_row *row, struct sample_cursor *samples,
                       const struct sample *sample) {
    struct tracy *tracy = data;
    struct tracy_wire *wire = tracy->wire;
    uint32_t thread = ((const struct row *)row->data)->key;
    if (!thread || sample->n_frames == 0) {
        tracy->repairs[thread ? REPAIR_EMPTY_STACK : REPAIR_NO_THREAD]++;
        return;
    }
    tracy_wire_pace(wire);
    tracy_put_frames(tracy->names, row->owner, samples, sample);
    uint8_t *type = wire->at;
    tracy_put_item(wire, TRACY_SAMPLE);
    tracy_put(wire, thread, wire->is_compact ? 4 : 0);
    tracy_put_short_delta(wire, type,
                          tracy_delta(wire, &wire->sample_time, sample->item.event.time));
    tracy_put(wire, thread, wire->is_compact ? 0 : 4);
    introduce(tracy, row);
}

static void cpu_switch(void *data, struct timeline_row *row, int64_t time, uint32_t cpu,
                       enum cpu_state state) {
    /* Tracy's numbers for Linux's states. */
    enum { NO_REASON = 100, RUNNABLE = 103, SLEEPING = 104, DEAD = 108 };
    struct tracy *tracy = data;
    struct tracy_wire *wire = tracy->wire;
    uint32_t thread = ((const struct row *)row->data)->key;
    if (!thread || cpu > UINT8_MAX) {
        tracy->repairs[thread ? REPAIR_HIGH_CPU : REPAIR_NO_THREAD]++;
        return;
    }
    tracy_wire_pace(wire);
    tracy_put_item(wire, TRACY_CPU_SWITCH);
    tracy_put_delta(wire, &wire->switch_time, time);
    tracy_put(wire, state == CPU_RUNNING ? 0 : thread, 4);
    tracy_put(wire, state == CPU_RUNNING ? thread : 0, 4);
    tracy_put(wire, cpu, 1);
    tracy_put(wire, NO_REASON, 1);
    tracy_put(wire, state == CPU_BLOCKED ? SLEEPING : state == CPU_UNKNOWN ? DEAD : RUNNABLE, 1);
    tracy_put(wire, 0,
              wire->has_priorities ? 3 : 0); /* the CPU's sleep state, and two priorities */
}

/* It is not known which thread was at fault, so the report is on the process's own row. */
void tracy_report_crash(struct tracy *tracy, struct process *process) {
    const struct timeline_row *row = timeline_thread(tracy->timeline, process, 0);
    g_autofree char *text = g_strdup_printf("%s[%" PRId64 "] was killed: %s", process->name,
                                            row->owner->pid, process->cause);
    go_to_row(tracy, row, process->end);
    put_message(tracy->wire, process->end, SEVERITY_FATAL, WARNING_COLOR, text);
    introduce(tracy, row);
    tracy_put_item(tracy->wire, TRACY_CRASH_REPORT);
    tracy_put_time(tracy->wire, process->end);
    tracy_put(tracy->wire, tracy_own_text_key(tracy->names, row->owner, text), 8);
}

const struct timeline_writer tracy_row_writer = {
    add_process,
    add_row,
    begin,
    end,
    instant,
    count,
    .takes_stacks = true,
    .turn = turn,
    .sample = add_sample,
    .cpu_switch = cpu_switch,
    .remove_row = remove_row,
    .own_types = EVENT_BIT(EVENT_FRAME) | EVENT_BIT(EVENT_LOCK) | EVENT_BIT(EVENT_ALLOC) |
                 EVENT_BIT(EVENT_FREE),
};
