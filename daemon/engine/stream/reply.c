#include "stream/reply.h"

#include "analysis/event_fields.h"
#include "base/map.h"
#include "proto/message.h"
#include "query/columns.h"
#include "store/read/attributes.h"
#include "store/read/call_stack.h"
#include "store/read/run_dates.h"
#include "table/packed_table.h"

enum { FULL_BYTES = 64 << 10, KNOWN_BITS = 10 };

/* The keys of the groups whose values are not just fields of one event. */
static const char *const own_keys[EVENT_GROUPS] = {
    [EVENT_GROUP_ZONE] =
        "start_ns duration_ns self_ns depth state text value color stack attributes",
    [EVENT_GROUP_BEGIN] = "depth",
    [EVENT_GROUP_SPAN] = "step id duration_ns text value attributes",
    [EVENT_GROUP_FRAME] = "step duration_ns",
    [EVENT_GROUP_SAMPLE] = "cpu_ns function stack",
    [EVENT_GROUP_PROCESS] = "step state command cause",
    [EVENT_GROUP_LOSS] = "loss count",
};

static const enum event_field *sent_fields(enum event_group group) {
    return event_groups[group].sent[0] ? event_groups[group].sent : event_groups[group].fields;
}

static char **keys_of(enum event_group group) {
    if (own_keys[group])
        return g_strsplit(own_keys[group], " ", -1);
    char **keys = g_new0(char *, MAX_GROUP_FIELDS + 1);
    for (size_t i = 0; sent_fields(group)[i]; i++)
        keys[i] = g_strdup(event_fields[sent_fields(group)[i]].key);
    return keys;
}

struct list {
    msgpack_sbuffer bytes;
    msgpack_packer packer;
    uint32_t count;
};

struct reply {
    struct stream_sink *sink;
    struct list sources, events;
    struct table *noted;
    /* A source that another has pushed out of its slot is simply sent again. */
    struct known {
        struct stream_source source;
        uint32_t number;
        uint64_t reply;
        int64_t slept; /* is part of its run_start_unix_ns */
    } known[1 << KNOWN_BITS];
    uint64_t number;
    bool is_behind, has_gap, had_events;
    int failure;
};

struct reply *reply_new(struct stream_sink *sink) {
    struct reply *reply = g_new0(struct reply, 1);
    reply->sink = sink;
    reply->noted = table_new(NULL);
    reply->number = 1;
    reply->is_behind = true;
    struct list *lists[] = {&reply->sources, &reply->events};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        msgpack_packer_init(&lists[i]->packer, &lists[i]->bytes, msgpack_sbuffer_write);
    return reply;
}

void reply_free(struct reply *reply) {
    if (!reply)
        return;
    msgpack_sbuffer_destroy(&reply->sources.bytes);
    msgpack_sbuffer_destroy(&reply->events.bytes);
    table_free(reply->noted);
    g_free(reply);
}

static void move_list(msgpack_packer *packer, const char *key, struct list *list) {
    message_pack_text(packer, key);
    msgpack_pack_array(packer, list->count);
    if (list->count)
        packer->callback(packer->data, list->bytes.data, list->bytes.size);
    msgpack_sbuffer_clear(&list->bytes);
    list->count = 0;
}

static void send_reply(struct reply *reply, bool caught_up, bool done) {
    if (reply->failure)
        return;
    msgpack_packer *packer = reply->sink->packer;
    msgpack_pack_map(packer, 7);
    packed_entry_write(packer, "done", CELL_BOOL(done));
    packed_entry_write(packer, "caught_up", CELL_BOOL(caught_up));
    packed_entry_write(packer, "gap", CELL_BOOL(reply->has_gap));
    move_list(packer, "sources", &reply->sources);
    move_list(packer, "events", &reply->events);
    packed_notes_write(packer, reply->noted->notes);
    g_ptr_array_set_size(reply->noted->notes, 0);
    reply->number++;
    reply->is_behind = !caught_up;
    reply->has_gap = false;
    reply->failure = reply->sink->send(reply->sink);
}

static void add_source(struct list *sources, struct stream_source source, int64_t slept) {
    struct process *process = source.process;
    const struct track_info *track = process_track(process, source.track);
    const struct site *site = process_site(process, source.site);
    const struct field fields[] = {
        {"kind", CELL_STRING(event_groups[source.kind].name)},
        {"run", CELL_INT(process->run->id)},
        {"pid", CELL_INT(process->pid)},
        {"process", CELL_STRING(process->name)},
        {"tid", CELL_INT(track->tid)},
        {"thread", CELL_STRING(track->name)},
        {"name", CELL_STRING(site->name)},
        {"file", CELL_STRING(site->file)},
        {"line", CELL_INT(site->line)},
        {"category", CELL_STRING(site->category)},
        {"unit", CELL_STRING(site->unit)},
        {"run_start_unix_ns", CELL_INT(process->run->unix_start + slept)},
    };
    msgpack_packer *packer = &sources->packer;
    msgpack_pack_map(packer, G_N_ELEMENTS(fields) + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        packed_entry_write(packer, fields[i].key, fields[i].value);
    g_auto(GStrv) keys = keys_of(source.kind);
    message_pack_text(packer, "keys");
    msgpack_pack_array(packer, 1 + g_strv_length(keys));
    message_pack_text(packer, "time_ns");
    for (char **key = keys; *key; key++)
        message_pack_text(packer, *key);
    sources->count++;
}

static uint32_t number_source(struct reply *reply, struct stream_source source, int64_t time) {
    int64_t slept = run_slept_by(source.process->run, time);
    uint64_t key = map_pair(source.track * EVENT_GROUPS + source.kind, source.site) +
                   ((uint64_t)source.process->id << 20);
    struct known *known = &reply->known[map_hash(GSIZE_TO_POINTER(key)) >> (32 - KNOWN_BITS)];
    if (known->reply != reply->number || known->source.process != source.process ||
        known->source.track != source.track || known->source.site != source.site ||
        known->source.kind != source.kind || known->slept != slept) {
        *known = (struct known){source, reply->sources.count, reply->number, slept};
        add_source(&reply->sources, source, slept);
    }
    return known->number;
}

void reply_add(struct reply *reply, struct stream_source source, int64_t time,
               const struct cell *values, size_t count) {
    if (reply->failure)
        return;
    while (count > 0 && (values[count - 1].type == CELL_NULL ||
                         (values[count - 1].type == CELL_TEXT && !values[count - 1].text)))
        count--;
    msgpack_packer *packer = &reply->events.packer;
    msgpack_pack_array(packer, 2 + count);
    msgpack_pack_uint32(packer, number_source(reply, source, time));
    msgpack_pack_int64(packer, time - source.process->run->start);
    for (size_t i = 0; i < count; i++)
        packed_cell_write(packer, &values[i]);
    reply->events.count++;
    reply->had_events = true;
    if (reply->events.bytes.size + reply->sources.bytes.size >= FULL_BYTES)
        send_reply(reply, false, false);
}

static char *text_of_extras(const struct zone_extras *extras) {
    return extras && extras->text.length
               ? g_utf8_make_valid((const char *)extras->text.data, (gssize)extras->text.length)
               : NULL;
}

static struct cell value_of_extras(const struct zone_extras *extras) {
    return extras && extras->has_value ? CELL_INT(extras->value) : CELL_NONE;
}

static void add_zone(struct reply *reply, struct stream_source source, const struct item *item) {
    static const struct zone_extras none;
    const struct event *event = &item->event;
    const struct zone *zone = &item->zone;
    const struct zone_extras *extras = zone->extras ? zone->extras : &none;
    g_autofree char *text = text_of_extras(extras);
    g_autofree char *attributes = attributes_json(item->process, extras);
    if (event->type == EVENT_LATE_END)
        return REPLY_ADD(reply, source, event->time,
                         CELL_TIME(item->process, event->time - event_duration(event)),
                         CELL_INT(event_duration(event)), CELL_NONE, CELL_NONE, CELL_STRING("late"),
                         CELL_STRING(text), value_of_extras(extras), CELL_NONE, CELL_NONE,
                         CELL_STRING(attributes));
    const struct call_stack *frames = call_stack_of_zone(item->process, &extras->call_stack);
    const char *stack = frames ? call_stack_text(item->process, frames) : NULL;
    source.site = zone->site;
    REPLY_ADD(reply, source, event->time, CELL_TIME(item->process, zone->start),
              CELL_INT(zone->duration), CELL_INT(zone->self), CELL_INT(zone->depth),
              CELL_STRING(zone_state_name(zone->state)), CELL_STRING(text), value_of_extras(extras),
              cell_of_color(extras->color ? extras->color
                                          : process_site(item->process, zone->site)->color),
              CELL_STRING(stack), CELL_STRING(attributes));
}

static void add_span(struct reply *reply, struct stream_source source, const struct item *item) {
    const struct event *event = &item->event;
    bool ends = event->type == EVENT_SPAN_END;
    const struct zone_extras *extras = ends ? item->zone.extras : NULL;
    g_autofree char *text = text_of_extras(extras);
    g_autofree char *attributes = attributes_json(item->process, extras);
    REPLY_ADD(reply, source, event->time, CELL_STRING(event_words(event)->step), CELL_INT(event->a),
              ends ? CELL_INT(event_duration(event)) : CELL_NONE, CELL_STRING(text),
              value_of_extras(extras), CELL_STRING(attributes));
}

void reply_add_item(struct reply *reply, enum event_group kind, const struct item *item) {
    const struct event *event = &item->event;
    struct stream_source source = {item->process, item->track, event->site, kind};
    if (kind == EVENT_GROUP_ZONE)
        return add_zone(reply, source, item);
    if (kind == EVENT_GROUP_BEGIN)
        return REPLY_ADD(reply, source, event->time, CELL_INT(item->zone_tracker->depth - 1));
    if (kind == EVENT_GROUP_SPAN)
        return add_span(reply, source, item);
    struct cell values[MAX_GROUP_FIELDS];
    g_autofree char *text = NULL;
    size_t count = 0;
    for (const enum event_field *field = sent_fields(kind); *field; field++)
        values[count++] = *field == EVENT_FIELD_TEXT ? CELL_STRING(text = text_of_event(event))
                                                     : event_field_value(item, *field);
    reply_add(reply, source, event->time, values, count);
}

struct table *reply_notes(struct reply *reply) {
    return reply->noted;
}

void reply_mark_gap(struct reply *reply) {
    reply->has_gap = true;
}

void reply_catch_up(struct reply *reply, bool done) {
    if (done || reply->is_behind || reply->events.count || reply->noted->notes->len)
        send_reply(reply, true, done);
}

bool reply_is_blank(const struct reply *reply) {
    return !reply->had_events;
}

int reply_failure(const struct reply *reply) {
    return reply->failure;
}
