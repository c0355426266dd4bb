/* kept_notes.h: the notes of spans and abandoned zones, kept until their ends are read. An end is
 * stored with all of its notes, so that no reader has to look for them on other threads or in
 * earlier windows. When the notes pass a limit, the oldest are forgotten. */
#pragma once

#include "trace/zone_extras.h"

/* The bits of a key above these are its group. */
enum { KEPT_GROUP_SHIFT = 41 };

struct kept_entry {
    GList link;
    uint64_t key;
    struct zone_extras *extras;
    uint32_t n_notes, next_turn; /* of a span: the notes read, and the highest number plus one */
};

struct kept_notes {
    GHashTable *entries;   /* by key */
    GHashTable *forgotten; /* how many entries of each group */
    GQueue oldest_first;
    size_t bytes, max_bytes;
};

void kept_notes_init(struct kept_notes *kept, size_t max_bytes);
void kept_notes_clear(struct kept_notes *kept);
/* NULL if there is none. An entry is good until the next change. */
struct kept_entry *kept_notes_find(const struct kept_notes *kept, uint64_t key);
/* Starts an entry with a copy of @extras. */
struct kept_entry *kept_notes_add(struct kept_notes *kept, uint64_t key,
                                  const struct zone_extras *extras);
void kept_notes_apply(struct kept_notes *kept, struct kept_entry *entry, const struct event *note);
/* Accepts NULL. */
void kept_notes_remove(struct kept_notes *kept, struct kept_entry *entry);
/* Whether a key that has no entry may have had one. Each forgotten entry answers for one key of its
 * group. */
bool kept_notes_take_forgotten(struct kept_notes *kept, uint64_t key);
bool kept_notes_is_empty(const struct kept_notes *kept);
void kept_notes_save(const struct kept_notes *kept, struct bytes *out);
void kept_notes_load(struct kept_notes *kept, struct reader *in);
