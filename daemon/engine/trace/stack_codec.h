/* stack_codec.h: the stored form of the call stacks that events name by number. A stack is a list
 * of sites, each a return address. The frames at a site come later, once its module has been read.
 *
 * A blob of stacks is a zstd frame of varints. For each stack it has its number less the last
 * one's, how many outer sites it shares with the last one, how many more it has, and those, from
 * the outermost. A stack that is cut short has 0 as its outermost site.
 *
 * A blob of frames is a zstd frame of varints, in pairs: a site less the last one, and the path of
 * its frames. A blob of stack_frames.h follows, with those paths. */
#pragma once

#include "trace/stack_frames.h"

enum { STACK_MAX_SITES = 256 };

/* All zeroes to begin with. */
struct stack_writer {
    struct bytes plain;
    uint32_t last_number, last_count, last_sites[STACK_MAX_SITES];
};

/* @sites has the innermost first, and fewer than STACK_MAX_SITES. Returns the bytes that the stack
 * takes before compression. */
size_t stack_writer_add(struct stack_writer *writer, uint32_t number, const uint32_t *sites,
                        uint32_t count, bool is_cut);
/* Appends a blob of the stacks that were added since the last call, if there are any. */
void stack_writer_take(struct stack_writer *writer, struct bytes *blob);

struct site_frames_writer {
    struct frame_writer *frames;
    struct bytes sites;
    uint32_t last_site;
};

/* @frames has the innermost first. The writer is all zeroes to begin with. */
void site_frames_add(struct site_frames_writer *writer, uint32_t site,
                     const struct stack_frame *frames, uint32_t count);
/* Appends the blob, if any site was added, and frees what the writer holds. */
void site_frames_finish(struct site_frames_writer *writer, struct bytes *blob);

/* A site within the stack of its callers. Nodes are numbered from 1. */
struct stack_node {
    uint32_t callers, site;
};

/* These two return false if the blob is damaged. This appends to @nodes, and sets each stack's
 * innermost node in the map @stacks. */
bool stacks_load(struct reader blob, GArray *nodes, GHashTable *stacks);
/* Calls @visit with each site's frames, as numbers in @table, innermost first. */
bool site_frames_load(struct reader blob, struct frame_table *table,
                      void (*visit)(void *data, uint32_t site, const uint32_t *frames,
                                    uint32_t count),
                      void *data);
