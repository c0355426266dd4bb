/* outlines.h: the outline of the zones that ended in each window. Its level is the lowest at which
 * it fits its share of the window's bytes. An outline only saves time while its window has events,
 * and may be missing; afterwards it is all that a timeline has. Errors are left for
 * database_check(). */
#pragma once

#include "store/db/schema.h"
#include "store/outlines/spare_outlines.h"
#include "trace/summary.h"

struct outline_source {
    struct database *database;
    struct spare_outlines *spares; /* for those that the store lacks; or NULL */
};

struct outlined_window {
    int64_t id, process, after_chunk, last_chunk, start, end;
    int level;
    enum kept kept;
    bool is_leaf, is_thinned;
    int64_t event_bytes, summary_bytes;
    struct outline_head outline; /* its level is -1 if the window has no outline */
};

/* Its id is 0 if there is no such window. */
struct outlined_window outlines_find_window(const struct outline_source *source, int64_t id);
/* The largest windows of a lower level than @above that lie within its chunks, in order, as struct
 * outlined_window. Only the process, chunks and level of @above matter. The caller frees them. */
GArray *outlines_list_windows(const struct outline_source *source,
                              const struct outlined_window *above);
/* Adds the window's outline to @outline. Returns false if it is missing or damaged. */
bool outlines_load(const struct outline_source *source, const struct outlined_window *window,
                   struct outline *outline);
/* Adds the window's site_stats to @summary, and with @tree its call tree. Returns false if they are
 * missing or damaged. */
bool outlines_load_summary(struct database *database, const struct outlined_window *window,
                           struct summary *summary, bool tree, const struct track_chooser *chooser);

/* Makes the outline of a window from its chunks, or from the outlines of the windows below. Returns
 * false if one of those is missing. */
bool outlines_make(const struct outline_source *source, const struct outlined_window *window,
                   struct stored_outline *out);

int outlines_keep_spare(const struct outline_source *source, const struct outlined_window *window,
                        const struct stored_outline *stored, struct error *err);

struct unoutlined_window {
    int64_t id, bytes;
};

/* The windows that have events and no outline in the store: the newest process first, and each
 * window after those below it. The caller frees the array. */
GArray *outlines_list_missing(struct database *database);

/* The rest need a write transaction. */

/* Does nothing if the window has an outline, or has lost its events since it was read. */
void outlines_put(struct database *database, const struct outlined_window *window,
                  const struct stored_outline *stored);
/* For a new window. @outline is NULL if the window merges others. */
void outlines_add(struct database *database, int64_t id, struct outline *outline);
/* Makes the window's outline about eight times smaller, or deletes one that cannot shrink. */
void outlines_shrink(struct database *database, int64_t id);
