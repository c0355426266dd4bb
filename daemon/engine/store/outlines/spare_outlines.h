/* spare_outlines.h: the outlines that were made for a store which cannot be written. They lie in a
 * temporary file that has no name. Any threads may share them. */
#pragma once

#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/error.h"

/* A row of the table `outline`, without its data. */
struct outline_head {
    int level;
    int64_t reach; /* no box starts earlier */
    int64_t bytes;
};

struct stored_outline {
    struct outline_head head;
    struct bytes data;
};

static inline void stored_outline_clear_cleanup(struct stored_outline *stored) {
    bytes_clear(&stored->data);
}

/* These tell a window from every other. */
struct spare_key {
    int64_t store, last_chunk, level;
};

struct spare_outlines *spare_outlines_new(void);
void spare_outlines_free(struct spare_outlines *spares);

int spare_outlines_add(struct spare_outlines *spares, struct spare_key key,
                       const struct stored_outline *stored, struct error *err);
/* Fills @head, and @data unless that is NULL. Returns false if there is no such outline. */
bool spare_outlines_find(struct spare_outlines *spares, struct spare_key key,
                         struct outline_head *head, struct bytes *data);
