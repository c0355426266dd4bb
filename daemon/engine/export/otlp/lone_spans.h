/* lone_spans.h: the spans that had a thread to themselves. Such a span began and ended on one
 * thread, and no other span of its name was open there meanwhile. So the zones of that thread and
 * time are its own. In an event loop they could be any open span's. */
#pragma once

#include "store/read/scan.h"

/* Of the spans that ended in the range. The set is by id, and the caller frees it. */
GHashTable *lone_spans_find(const struct scan_range *range);
