#include "trace/zone_extras.h"

/* Format 1 has the first three. */
enum { SAVED_VALUE = 1, SAVED_MOVED = 2, SAVED_PARENT_PAUSED = 4, SAVED_ATTRIBUTES = 8 };

static struct bytes copy_of(struct bytes bytes) {
    return (struct bytes){g_memdup2(bytes.data, bytes.length), bytes.length, bytes.length};
}

struct zone_extras *zone_extras_copy(const struct zone_extras *extras) {
    if (!extras)
        return NULL;
    struct zone_extras *copy = g_memdup2(extras, sizeof(*extras));
    copy->text = copy_of(extras->text);
    copy->call_stack = copy_of(extras->call_stack);
    copy->attributes = copy_of(extras->attributes);
    return copy;
}

void zone_extras_free(struct zone_extras *extras) {
    if (extras) {
        bytes_clear(&extras->text);
        bytes_clear(&extras->call_stack);
        bytes_clear(&extras->attributes);
        g_free(extras);
    }
}

size_t zone_extras_bytes(const struct zone_extras *extras) {
    return extras ? sizeof(*extras) + extras->text.capacity + extras->call_stack.capacity +
                        extras->attributes.capacity
                  : 0;
}

bool attribute_read_note(struct reader *in, struct event *note) {
    if (!reader_left(in))
        return false;
    note->site = (uint32_t)reader_at_most(in, TRACE_MAX_SITES);
    note->flags = (uint8_t)reader_at_most(in, ATTRIBUTE_BOOLEAN);
    if (note->flags != ATTRIBUTE_STRING) {
        note->a = (uint64_t)reader_signed(in);
        note->text_length = 0;
        return !in->broken;
    }
    struct reader text = reader_sized(in);
    note->a = 0;
    note->text = (const char *)text.at;
    note->text_length = (uint32_t)reader_left(&text) - 1;
    return reader_left(&text) && !text.end[-1];
}

bool attribute_read(struct reader *in, struct attribute *attribute) {
    struct event note;
    if (!attribute_read_note(in, &note))
        return false;
    double real;
    memcpy(&real, &note.a, sizeof(real));
    *attribute =
        (struct attribute){note.site, note.flags == ATTRIBUTE_STRING    ? CELL_STRING(note.text)
                                      : note.flags == ATTRIBUTE_DOUBLE  ? CELL_DOUBLE(real)
                                      : note.flags == ATTRIBUTE_BOOLEAN ? CELL_BOOL(note.a)
                                                                        : CELL_INT(note.a)};
    return true;
}

void attribute_write_note(struct bytes *out, const struct event *note) {
    bytes_add_unsigned(out, note->site);
    bytes_add_byte(out, note->flags);
    if (note->flags != ATTRIBUTE_STRING) {
        bytes_add_signed(out, (int64_t)note->a);
        return;
    }
    bytes_add_unsigned(out, (uint64_t)note->text_length + 1);
    bytes_add(out, note->text, note->text_length);
    bytes_add_byte(out, 0);
}

/* If the new value does not fit, the old one goes too, since it is no longer true. */
static void set_attribute(struct zone_extras *extras, const struct event *note) {
    struct bytes *all = &extras->attributes;
    struct reader in = attributes_of(extras);
    size_t count = 0, at = 0;
    for (struct event old; attribute_read_note(&in, &old) && old.site != note->site; count++)
        at = all->length - reader_left(&in);
    size_t rest_length = reader_left(&in);
    g_autofree void *rest = rest_length ? g_memdup2(in.at, rest_length) : NULL;
    all->length = at;
    attribute_write_note(all, note);
    if (count >= ZONE_MAX_ATTRIBUTES || all->length + rest_length > ZONE_MAX_ATTRIBUTE_BYTES) {
        all->length = at;
        extras->n_dropped++;
    }
    bytes_add(all, rest, rest_length);
}

static void add_text(struct zone_extras *extras, const struct event *note) {
    if (extras->text.length + note->text_length >= ZONE_MAX_TEXT) {
        extras->n_dropped++;
        return;
    }
    if (extras->text.length)
        bytes_add_byte(&extras->text, '\n');
    bytes_add(&extras->text, note->text, note->text_length);
}

void zone_extras_apply(struct zone_extras *extras, const struct event *note) {
    bool is_of_span = note->type == EVENT_SPAN_NOTE;
    if (note->type == EVENT_ZONE_TEXT || (is_of_span && note->flags == SPAN_TEXT)) {
        add_text(extras, note);
    } else if (note->type == EVENT_ZONE_VALUE || (is_of_span && note->flags == SPAN_VALUE)) {
        extras->value = (int64_t)note->a;
        extras->has_value = true;
    } else if (note->type == EVENT_ZONE_COLOR) {
        extras->color = (uint32_t)note->a;
    } else if (note->type == EVENT_ZONE_STACK) {
        extras->call_stack.length = 0;
        bytes_add(&extras->call_stack, note->text, note->text_length & ~3U);
    } else if (note->flags <= ATTRIBUTE_BOOLEAN) {
        set_attribute(extras, note);
    }
}

static struct event note_like(struct event model, enum event_type type, uint64_t a,
                              struct bytes text) {
    bool is_of_span = model.type == EVENT_SPAN_NOTE;
    return (struct event){model.time,
                          is_of_span ? EVENT_SPAN_NOTE : type,
                          !is_of_span               ? 0
                          : type == EVENT_ZONE_TEXT ? SPAN_TEXT
                                                    : SPAN_VALUE,
                          .a = a,
                          .b = model.b,
                          .text = (const char *)text.data,
                          .text_length = (uint32_t)text.length};
}

void zone_extras_replay(const struct zone_extras *extras, struct event model,
                        void (*add)(void *data, const struct event *note), void *data) {
    if (!extras)
        return;
    const struct event notes[] = {
        note_like(model, EVENT_ZONE_VALUE, (uint64_t)extras->value, (struct bytes){0}),
        note_like(model, EVENT_ZONE_TEXT, 0, extras->text),
        note_like(model, EVENT_ZONE_COLOR, extras->color, (struct bytes){0}),
        note_like(model, EVENT_ZONE_STACK, 0, extras->call_stack),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(notes); i++)
        if (notes[i].a || notes[i].text_length || (i == 0 && extras->has_value))
            add(data, &notes[i]);
    for (struct reader in = attributes_of(extras); attribute_read_note(&in, &model);)
        add(data, &model);
}

void zone_extras_save(const struct zone_extras *extras, struct bytes *out) {
    bool has_attributes = extras->attributes.length || extras->n_dropped;
    bytes_add_unsigned(out, extras->has_value * SAVED_VALUE | extras->moved * SAVED_MOVED |
                                extras->parent_was_paused * SAVED_PARENT_PAUSED |
                                has_attributes * SAVED_ATTRIBUTES);
    bytes_add_signed(out, extras->self_in_pause);
    bytes_add_signed(out, extras->paused);
    bytes_add_signed(out, extras->suspended);
    bytes_add_signed(out, extras->value);
    bytes_add_unsigned(out, extras->color);
    bytes_add_sized(out, extras->text.data, extras->text.length);
    bytes_add_sized(out, extras->call_stack.data, extras->call_stack.length);
    if (!has_attributes)
        return;
    bytes_add_unsigned(out, extras->n_dropped);
    bytes_add_sized(out, extras->attributes.data, extras->attributes.length);
}

static struct bytes view_sized(struct reader *in) {
    struct reader part = reader_sized(in);
    return (struct bytes){reader_left(&part) ? (uint8_t *)part.at : NULL, reader_left(&part)};
}

struct zone_extras zone_extras_view(struct reader *in) {
    uint64_t flags = reader_unsigned(in);
    struct zone_extras extras = {.has_value = flags & SAVED_VALUE,
                                 .moved = flags & SAVED_MOVED,
                                 .parent_was_paused = flags & SAVED_PARENT_PAUSED};
    extras.self_in_pause = reader_signed(in);
    extras.paused = reader_signed(in);
    extras.suspended = reader_signed(in);
    extras.value = reader_signed(in);
    extras.color = (uint32_t)reader_unsigned(in);
    extras.text = view_sized(in);
    extras.call_stack = view_sized(in);
    extras.call_stack.length &= ~(size_t)3;
    if (flags & SAVED_ATTRIBUTES) {
        extras.n_dropped = (uint32_t)reader_unsigned(in);
        extras.attributes = view_sized(in);
    }
    return extras;
}

const struct zone_extras *zone_extras_of_event(const struct event *event,
                                               struct zone_extras *view) {
    if (!event_has_extras(event))
        return NULL;
    struct reader in = reader_of(event->text, event->text_length);
    *view = zone_extras_view(&in);
    return in.broken ? NULL : view;
}
