/* args.h: an event's arguments as text: a line of "key=value" for each, with nested values as
 * {key=value, ...} and [value, ...]. Keys are sorted, so their order in the file does not matter.
 * A zeroed one is empty. */
#pragma once

#include "import/common/event.h"
#include "import/common/texts.h"

enum { ARGS_MAX_DEPTH = 256 };

struct arg {
    size_t start, key_length, end; /* offsets in args.text; "=" follows the key */
    bool is_number;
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
void args_value(struct args *args, struct text value, bool is_number);
void args_open(struct args *args, bool is_list);
void args_close(struct args *args);

/* The outermost members, sorted by key. Call it after the last member is added. */
const struct arg *args_sorted(struct args *args, size_t *count);
struct text arg_key(const struct args *args, const struct arg *arg);
struct text arg_value(const struct args *args, const struct arg *arg);
/* The value of the outermost member with that key; its bytes are NULL if there is none. */
struct text args_find(struct args *args, const char *key);
/* Moves into @event the arguments that profd's own exports write: a zone's value, colour and state,
 * or a message's severity. Returns the event's text, which is @lead and then the other arguments.
 * That text is valid until @args changes. */
struct text args_apply(struct args *args, struct import_event *event, struct text lead);
