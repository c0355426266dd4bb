/* details.h: an event's arguments as text: a line of "key=value" for each, with nested values as
 * {key=value, ...} and [value, ...]. Keys are sorted, so their order in the file does not matter.
 * A zeroed one is empty. */
#pragma once

#include "formats/import/mark.h"
#include "formats/import/texts.h"

enum { DETAILS_MAX_DEPTH = 256 };

struct detail {
    size_t start, key_length, end; /* in the text, where "=" lies between the key and the value */
    bool is_number;
};

struct details {
    struct bytes text, members, spare;
    struct detail_level {
        bool is_list, is_empty;
        size_t first_member;
    } levels[DETAILS_MAX_DEPTH + 1];
    unsigned depth;
    bool was_cut;
};

void details_reset(struct details *details);
void details_clear(struct details *details);
/* A key precedes each value, except in a list. The caller keeps to DETAILS_MAX_DEPTH. */
void details_key(struct details *details, struct text key);
void details_value(struct details *details, struct text value, bool is_number);
void details_open(struct details *details, bool is_list);
void details_close(struct details *details);

/* The outermost members, sorted by key. Call it after the last is added. */
const struct detail *details_sorted(struct details *details, size_t *count);
struct text detail_key(const struct details *details, const struct detail *detail);
struct text detail_value(const struct details *details, const struct detail *detail);
/* The value of the outermost member with that key; its bytes are NULL if there is none. */
struct text details_find(struct details *details, const char *key);
/* Gives @mark what profd's own exports write as arguments: a zone's value, colour and state, or a
 * message's severity. Returns @lead and the others as its text, good until the next change. */
struct text details_apply(struct details *details, struct mark *mark, struct text lead);
