/* watcher.h: applies the watches. It reads new chunks on the collector's thread, before retention
 * can delete them, and records the zones and frames that overran a deadline. Its position is stored
 * together with its counts, so a restart neither skips nor repeats an event. */
#pragma once

#include "store/db/database.h"

struct watcher;

/* Returns NULL if the store has no watch. Make a new one when the watches change. */
struct watcher *watcher_new(struct database *database);
void watcher_free(struct watcher *watcher);
/* Call it inside a write transaction; if that fails, make a new watcher. */
void watcher_catch_up(struct watcher *watcher);
