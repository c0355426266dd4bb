/* args.h: an event's arguments, each as the text "key=value", with nested values as
 * {key=value, ...} and [value, ...]. Keys are sorted, so their order in the file does not matter.
 * A zeroed one is empty. */
#pragma once

#include "import/common/event.h"
#include "import/common/texts.h"

enum { ARGS_MAX_DEPTH = 256 };

enum arg_type { ARG_TEXT, ARG_INTEGER, ARG_REAL, ARG_BOOLEAN };

struct arg {
    size_t start, key_length, end; /* offsets in args.text; "=" follows the key */
    enum arg_type type;
};

struct args {
    struct bytes text, members, spare;
    struct arg_level {
        bool is_list, is_empty;
        size_t first_member;
    } levels[ARGS_MAX_DEPTH + 1];
    unsigned depth;
    bool was_cut;
};

void args_reset(struct args *args);
void args_clear(struct args *args);
/* A key precedes each value, except in a list. The caller keeps to ARGS_MAX_DEPTH. */
void args_key(struct args *args, struct text key);
void args_value(struct args *args, struct text value, enum arg_type type);
/* For spall, whose arguments are one string. That becomes the member "text". If it is nothing but
 * key=value pairs, between spaces or commas, those become members too. */
void args_add_string(struct args *args, struct text string);
/* The type of a number as JSON writes it. */
enum arg_type arg_type_of_number(struct text digits);
void args_open(struct args *args, bool is_list);
void args_close(struct args *args);

/* The outermost members, sorted by key. Call it after the last member is added. */
const struct arg *args_sorted(struct args *args, size_t *count);
struct text arg_key(const struct args *args, const struct arg *arg);
struct text arg_value(const struct args *args, const struct arg *arg);
/* The value of the outermost member with that key; its bytes are NULL if there is none. */
struct text args_find(struct args *args, const char *key);
/* Moves a message's severity into @event. Returns the message's text, which is @lead and then the
 * other arguments. That text is valid until @args changes. */
struct text args_apply_to_message(struct args *args, struct import_event *event, struct text lead);
/* Returns whether @arg is a zone's colour or state as profd's exports write it, and if so moves it
 * into @event. */
bool arg_apply_to_zone(const struct args *args, const struct arg *arg, struct import_event *event);
