/* watcher.h: the flight recorder. It follows the store's end on the collector's thread, ahead of
 * retention, and notes the zones and frames that ran over a watch's deadline. Its place is stored
 * with its counts, so a restart neither skips nor repeats. */
#pragma once

#include "store/db/database.h"

struct watcher;

/* Returns NULL if the store has no watch. Make a new one when the watches change. */
struct watcher *watcher_new(struct database *database);
void watcher_free(struct watcher *watcher);
/* Call it inside a write transaction; if that fails, make a new watcher. */
void watcher_catch_up(struct watcher *watcher);
