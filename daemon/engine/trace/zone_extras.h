/* zone_extras.h: the details that few zones and spans have, kept apart so that the others stay
 * small. A note is an event that gives one of them: a text, a value or an attribute, say. */
#pragma once

#include "base/bytes.h"
#include "base/cell.h"
#include "base/cleanup.h"
#include "trace/event.h"

enum { ZONE_MAX_TEXT = 16 << 10, ZONE_MAX_ATTRIBUTES = 128, ZONE_MAX_ATTRIBUTE_BYTES = 16 << 10 };

struct zone_extras {
    int64_t paused, suspended;
    int64_t self_in_pause; /* its self time, if it was opened during a pause */
    int64_t value;
    uint32_t color;
    uint32_t n_dropped; /* notes that were past the limits */
    bool has_value, moved, parent_was_paused;
    struct bytes text;       /* each text on a line of its own */
    struct bytes call_stack; /* 32-bit sites */
    /* In the order in which their keys were first set. Each is a key's site, a note_type, and a
     * number or a sized string that ends with a NUL. */
    struct bytes attributes;
};

struct attribute {
    uint32_t key;      /* the site whose name is the key */
    struct cell value; /* a text points into the extras */
};

/* These accept NULL. */
struct zone_extras *zone_extras_copy(const struct zone_extras *extras);
void zone_extras_free(struct zone_extras *extras);
DEFINE_CLEANUP(struct zone_extras *, zone_extras_free)
size_t zone_extras_bytes(const struct zone_extras *extras);

/* Whether there is a text, a value or an attribute. */
static inline bool zone_is_annotated(const struct zone_extras *extras) {
    return extras && (extras->attributes.length || extras->text.length || extras->has_value);
}

/* @note is an EVENT_SPAN_NOTE, or of ROLE_ZONE_NOTE. One that is past a limit is only counted. */
void zone_extras_apply(struct zone_extras *extras, const struct event *note);
/* Calls @add with notes that would make @extras again. Each has the time and `b` of @model, whose
 * type is EVENT_ZONE_ATTRIBUTE or EVENT_SPAN_NOTE. */
void zone_extras_replay(const struct zone_extras *extras, struct event model,
                        void (*add)(void *data, const struct event *note), void *data);

void zone_extras_save(const struct zone_extras *extras, struct bytes *out);
/* The result owns nothing: it points into @in, and must not be changed or freed. */
struct zone_extras zone_extras_view(struct reader *in);

/* The extras of a span's end or a late end, as a view in @view; NULL if it has none, or they are
 * damaged. */
const struct zone_extras *zone_extras_of_event(const struct event *event, struct zone_extras *view);

/* An attribute as the note that sets it: its site, flags, and `a` or text. */
void attribute_write_note(struct bytes *out, const struct event *note);
/* These two return false at the end, or at damage. */
bool attribute_read_note(struct reader *in, struct event *note);
bool attribute_read(struct reader *in, struct attribute *attribute);

static inline struct reader attributes_of(const struct zone_extras *extras) {
    return extras ? reader_of(extras->attributes.data, extras->attributes.length)
                  : reader_of(NULL, 0);
}

/* Declares @name as a struct attribute. @extras may be NULL. */
#define ATTRIBUTES_FOR_EACH(name, extras)                                                          \
    for (struct reader name##_in = attributes_of(extras); name##_in.at; name##_in.at = NULL)       \
        for (struct attribute name; attribute_read(&name##_in, &name);)
