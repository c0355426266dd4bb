#include "export/otlp/span.h"

#include "store/read/attributes.h"

enum { SPAN_ATTRIBUTE = 9, KIND_INTERNAL = 1, STATUS_ERROR = 2, HEX_DIGITS = 16 };
/* Above any zone's number, so that a trace's id is not also that of a span. */
#define TRACE_SALT (UINT64_C(1) << 32)

/* Reads 16 digits. */
static bool read_hex(const char *text, uint64_t *out) {
    *out = 0;
    for (int i = 0; i < HEX_DIGITS; i++) {
        if (!g_ascii_isxdigit(text[i]))
            return false;
        *out = *out << 4 | (uint64_t)g_ascii_xdigit_value(text[i]);
    }
    return true;
}

/* An unsigned attribute above INT64_MAX is stored in decimal, with 19 or 20 digits. */
static uint64_t read_short_id(struct cell value) {
    guint64 id = 0;
    if (value.type != CELL_TEXT)
        return value.type == CELL_INTEGER ? (uint64_t)value.integer : 0;
    bool is_valid = strlen(value.text) == HEX_DIGITS
                        ? read_hex(value.text, &id)
                        : g_ascii_string_to_unsigned(value.text, 10, (guint64)INT64_MAX + 1,
                                                     UINT64_MAX, &id, NULL);
    return is_valid ? id : 0;
}

static bool read_long_id(const char *text, uint64_t id[2]) {
    return read_hex(text, &id[0]) && read_hex(text + HEX_DIGITS, &id[1]) && (id[0] || id[1]);
}

/* VERSION-TRACE-PARENT-FLAGS, as W3C Trace Context has it. A later version may add fields. */
static bool read_traceparent(const char *text, struct otlp_ids *ids) {
    enum { TRACE_AT = 3, PARENT_AT = 36, FLAGS_AT = 53, LENGTH = 55 };
    size_t length = strlen(text);
    if (length < LENGTH ||
        (length > LENGTH && (g_str_has_prefix(text, "00") || text[LENGTH] != '-')))
        return false;
    for (size_t i = 0; i < LENGTH; i++)
        if (i == TRACE_AT - 1 || i == PARENT_AT - 1 || i == FLAGS_AT - 1
                ? text[i] != '-'
                : !g_ascii_isxdigit(text[i]))
            return false;
    return g_ascii_strncasecmp(text, "ff", 2) != 0 && read_long_id(text + TRACE_AT, ids->trace) &&
           read_hex(text + PARENT_AT, &ids->parent) && ids->parent;
}

enum id_reading { NOT_AN_ID, ID_VALID, ID_MALFORMED };

/* Sets in @ids what the attribute gives, if it is valid. */
static enum id_reading read_id(const char *key, struct cell value, struct otlp_ids *ids) {
    struct otlp_ids read = {0};
    const char *text = value.type == CELL_TEXT ? value.text : "";
    bool is_header = strcmp(key, "traceparent") == 0, is_valid;
    if (is_header)
        is_valid = read_traceparent(text, &read);
    else if (strcmp(key, "trace_id") == 0)
        is_valid = strlen(text) == 2 * (size_t)HEX_DIGITS
                       ? read_long_id(text, read.trace)
                       : (read.trace[1] = read_short_id(value)) != 0;
    else if (strcmp(key, "span_id") == 0)
        is_valid = (read.span = read_short_id(value));
    else if (strcmp(key, "parent_span_id") == 0)
        is_valid = (read.parent = read_short_id(value));
    else
        return NOT_AN_ID;
    if (!is_valid)
        return ID_MALFORMED;
    /* The single ids beat the header's, in whichever order they come. */
    if (otlp_has_trace(&read) && !(is_header && otlp_has_trace(ids)))
        memcpy(ids->trace, read.trace, sizeof(ids->trace));
    if (read.parent && !(is_header && ids->parent))
        ids->parent = read.parent;
    ids->span = read.span ?: ids->span;
    return ID_VALID;
}

struct otlp_ids otlp_given_ids(struct process *process, const struct zone_extras *extras) {
    struct otlp_ids ids = {0};
    ATTRIBUTES_FOR_EACH(attribute, extras)
        read_id(process_site(process, attribute.key)->name, attribute.value, &ids);
    return ids;
}

struct otlp_span otlp_span_of(const struct otlp_source *source, const struct shipped_zone *shipped,
                              struct otlp_ids given) {
    struct otlp_span span = {*shipped, given};
    span.shipped.zone.extras = shipped->zone.extras ? zone_extras_copy(shipped->zone.extras) : NULL;
    span.ids.span = given.span ?: otlp_source_make_id(source, shipped->chunk, shipped->number);
    return span;
}

void otlp_span_clear(void *span) {
    zone_extras_free((struct zone_extras *)((struct otlp_span *)span)->shipped.zone.extras);
}

void otlp_span_start_trace(const struct otlp_source *source, struct otlp_span *span) {
    if (otlp_has_trace(&span->ids))
        return;
    for (uint64_t half = 0; half < 2; half++)
        span->ids.trace[half] = otlp_source_make_id(source, span->shipped.chunk,
                                                    (half + 1) * TRACE_SALT + span->shipped.number);
    span->ids.parent = 0; /* it cannot be in this trace */
}

static void write_ids(struct otlp_message *out, const struct otlp_ids *ids) {
    uint64_t words[] = {GUINT64_TO_BE(ids->trace[0]), GUINT64_TO_BE(ids->trace[1]),
                        GUINT64_TO_BE(ids->span), GUINT64_TO_BE(ids->parent)};
    otlp_id(out, 1, "traceId", (const uint8_t *)words, 2 * sizeof(*words));
    otlp_id(out, 2, "spanId", (const uint8_t *)&words[2], sizeof(*words));
    if (ids->parent)
        otlp_id(out, 4, "parentSpanId", (const uint8_t *)&words[3], sizeof(*words));
}

/* What attributes of well-known keys say of the span itself. */
struct span_fields {
    const char *trace_state, *error;
    uint32_t kind;
    bool has_malformed_id;
};

static bool is_true(struct cell value) {
    return value.type == CELL_TEXT   ? value.text[0] != '\0'
           : value.type == CELL_REAL ? value.real != 0
                                     : value.integer != 0;
}

/* Returns whether the attribute has become a field, and so need not be written. */
static bool take_field(struct span_fields *fields, const char *key, struct cell value) {
    static const char *const kinds[] = {"internal", "server", "client", "producer", "consumer"};
    enum id_reading id = read_id(key, value, &(struct otlp_ids){0});
    fields->has_malformed_id |= id == ID_MALFORMED;
    if (strcmp(key, "error") == 0 && is_true(value))
        fields->error = value.type == CELL_TEXT ? value.text : "";
    if (value.type != CELL_TEXT || id != NOT_AN_ID)
        return id == ID_VALID;
    if (strcmp(key, "tracestate") == 0)
        return (fields->trace_state = value.text);
    for (uint32_t i = 0; i < G_N_ELEMENTS(kinds) && strcmp(key, "span.kind") == 0; i++)
        if (g_ascii_strcasecmp(value.text, kinds[i]) == 0)
            return (fields->kind = KIND_INTERNAL + i);
    return false;
}

/* Keys must be unique, so the program's own attribute wins. */
static void write_own_attributes(struct otlp_message *out, struct process *process,
                                 const struct otlp_span *span) {
    const struct zone *zone = &span->shipped.zone;
    const struct zone_extras *extras = zone->extras;
    const struct site *site = process_site(process, zone->site);
    const struct track_info *track = process_track(process, span->shipped.track);
    g_autofree char *text =
        extras ? g_strndup((char *)extras->text.data, extras->text.length) : NULL;
    const struct {
        const char *key;
        struct cell value;
        bool is_there;
    } own[] = {
        {"code.file.path", CELL_STRING(site->file), site->file[0]},
        {"code.line.number", CELL_INT(site->line), site->line},
        {"thread.id", CELL_INT(track->tid), track->tid},
        {"thread.name", CELL_STRING(track->name), track->name[0]},
        {"profd.category", CELL_STRING(site->category), site->category[0]},
        {"profd.text", CELL_STRING(text), text && text[0]},
        {"profd.value", CELL_INT(extras ? extras->value : 0), extras && extras->has_value},
        {"profd.self_ns", CELL_INT(zone->self), !span->shipped.is_span},
        {"profd.state", CELL_STRING(zone_state_name(zone->state)), zone->state != ZONE_CLOSED},
        {"profd.zones_left_out", CELL_INT(span->zones_left_out), span->zones_left_out},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        if (own[i].is_there &&
            (!extras || attributes_find(process, extras, own[i].key).type == CELL_NULL))
            otlp_attribute(out, SPAN_ATTRIBUTE, own[i].key, own[i].value);
}

bool otlp_span_write(struct otlp_source *source, const struct otlp_span *span) {
    struct process *process = source->process;
    const struct zone *zone = &span->shipped.zone;
    struct otlp_message *out = otlp_batch_add(source->batch, source->resource);
    size_t opened = otlp_open(out, 2, NULL);
    write_ids(out, &span->ids);
    otlp_text(out, 5, "name", process_site(process, zone->site)->name);
    otlp_fixed64(out, 7, "startTimeUnixNano", (uint64_t)otlp_source_date(source, zone->start));
    otlp_fixed64(out, 8, "endTimeUnixNano", (uint64_t)otlp_source_date(source, zone->end));
    struct span_fields fields = {.kind = KIND_INTERNAL};
    otlp_open_list(out, "attributes");
    ATTRIBUTES_FOR_EACH(attribute, zone->extras) {
        const char *key = process_site(process, attribute.key)->name;
        if (!take_field(&fields, key, attribute.value))
            otlp_attribute(out, SPAN_ATTRIBUTE, key, attribute.value);
    }
    write_own_attributes(out, process, span);
    otlp_close_list(out);
    if (zone->extras && zone->extras->n_dropped)
        otlp_uint32(out, 10, "droppedAttributesCount", zone->extras->n_dropped);
    otlp_uint32(out, 6, "kind", fields.kind);
    if (fields.trace_state)
        otlp_text(out, 3, "traceState", fields.trace_state);
    if (fields.error) {
        size_t status = otlp_open(out, 15, "status");
        otlp_text(out, 2, "message", fields.error);
        otlp_uint32(out, 3, "code", STATUS_ERROR);
        otlp_close(out, status);
    }
    otlp_close(out, opened);
    return fields.has_malformed_id;
}
