/* arena_view.h: the daemon's access to a producer's arena. Only the header and the rings' positions
 * are mapped. Everything else is copied with pread(), since reading a hole through a mapping would
 * allocate memory for it. Sizes are checked once, and then kept privately. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "proto/arena.h"

#include <stdbool.h>

struct arena_view {
    int fd;
    struct arena_identity identity; /* its texts are terminated, and its labels well formed */
    struct arena_layout layout;
    struct arena_header *header;
    struct arena_ring *rings;
};

/* Terminates the texts and mends the labels, even if it fails. */
int arena_check_identity(struct arena_identity *identity, struct error *err);
/* Fails unless @fd is a sealed memfd that starts like an arena, of whatever version. */
int arena_read_identity(int fd, struct arena_identity *identity, struct error *err);
/* Tells the program to stop recording. For an arena that arena_read_identity() has read. */
void arena_refuse(int fd);

/* Takes @fd, even on failure. */
int arena_view_new(struct arena_view **out, int fd, struct error *err);
void arena_view_free(struct arena_view *view);
DEFINE_CLEANUP(struct arena_view *, arena_view_free)

/* The caller has checked that the bytes lie within the block. */
bool arena_view_read_block(const struct arena_view *view, uint32_t block, size_t offset, void *out,
                           size_t bytes);
/* Returns how many bytes of the names table, from that entry on, were copied; at most @bytes. */
size_t arena_view_read_site(const struct arena_view *view, uint32_t id, void *out, size_t bytes);
void arena_view_switch_site(const struct arena_view *view, uint32_t id, bool off);
/* Adds a rule, and has the program look at its sites again. Returns false if there is no room. */
bool arena_view_add_rule(struct arena_view *view, const char *pattern, bool off);
void arena_view_copy_rules(const struct arena_view *view, char rules[ARENA_RULES_BYTES]);
void arena_view_set_rules(struct arena_view *view, const char rules[ARENA_RULES_BYTES]);
/* Gives the rings' memory back, when nothing more will be read from them. */
void arena_view_discard(const struct arena_view *view);
/* Tells the program to begin a new arena, unless it was cut off. */
void arena_view_start_over(struct arena_view *view);
