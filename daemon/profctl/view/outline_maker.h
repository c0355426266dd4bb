/* outline_maker.h: the thread that makes the outlines which the store lacks, while pages are
 * served. It tells the view's timeline cache of its progress. */
#pragma once

#include "view/view.h"

struct outline_maker *outline_maker_start(const struct view *view, const char *store_path);
/* Waits for the window that it is at. Returns whether any outline was missing. */
bool outline_maker_stop(struct outline_maker *maker);
