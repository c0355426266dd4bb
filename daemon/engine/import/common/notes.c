#include "import/common/notes.h"

#include "import/common/decimal.h"
#include "store/read/attributes.h"

/* The most that a note takes beside its string. */
enum { NOTE_HEAD_BYTES = 16 };

static void add_note(struct import_state *state, struct event note, struct text text) {
    if (state->notes.length + NOTE_HEAD_BYTES > IMPORT_MAX_TEXT) {
        state->counts[REPAIRED_TEXTS]++;
        return;
    }
    if (note.flags == ATTRIBUTE_STRING && text.length) {
        text = import_state_repair_text(state, text,
                                        IMPORT_MAX_TEXT - NOTE_HEAD_BYTES - state->notes.length);
        note.text = text.bytes;
        note.text_length = (uint32_t)text.length;
    }
    attribute_write_note(&state->notes, &note);
}

/* An integer that does not fit in 64 bits stays a string, and so keeps all of its digits. */
static struct event note_of_value(enum arg_type type, struct text value) {
    int64_t integer;
    if (type == ARG_BOOLEAN)
        return (struct event){.flags = ATTRIBUTE_BOOLEAN, .a = text_is(value, "true")};
    if (type == ARG_INTEGER && decimal_integer(value, &integer))
        return (struct event){.flags = ATTRIBUTE_INTEGER, .a = (uint64_t)integer};
    if (type != ARG_REAL)
        return (struct event){.flags = ATTRIBUTE_STRING};
    g_autofree char *digits = g_strndup(value.bytes, value.length);
    return (struct event){.flags = ATTRIBUTE_DOUBLE,
                          .a = (uint64_t)CELL_DOUBLE(g_ascii_strtod(digits, NULL)).integer};
}

static struct text without_prefix(struct text key) {
    size_t prefix = strlen(RESERVED_KEY_PREFIX);
    bool has_prefix = key.length > prefix && memcmp(key.bytes, RESERVED_KEY_PREFIX, prefix) == 0 &&
                      attribute_key_is_reserved(key.bytes + prefix, key.length - prefix);
    return has_prefix ? (struct text){key.bytes + prefix, key.length - prefix} : key;
}

static void add_argument(struct import_state *state, const struct args *args,
                         const struct arg *arg) {
    struct text key = arg_key(args, arg), value = arg_value(args, arg);
    struct event note = note_of_value(arg->type, value);
    if (text_is(key, "text"))
        note = (struct event){.flags = ATTRIBUTE_STRING};
    else if (!text_is(key, "value") || note.flags != ATTRIBUTE_INTEGER)
        note.site = import_state_site(state, &(struct site_source){.name = without_prefix(key)});
    add_note(state, note, value);
}

struct text notes_of_arguments(struct import_state *state, struct args *args,
                               struct import_event *event, struct text lead) {
    size_t count;
    const struct arg *members = args_sorted(args, &count);
    state->notes.length = 0;
    if (lead.length)
        add_note(state, (struct event){.flags = ATTRIBUTE_STRING}, lead);
    for (size_t i = 0; i < count; i++)
        if (!arg_apply_to_zone(args, &members[i], event))
            add_argument(state, args, &members[i]);
    return text_of_bytes(&state->notes);
}
