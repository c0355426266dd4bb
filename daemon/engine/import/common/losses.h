/* losses.h: the counters in which a trace's recorder says that it lost events. They count chunks,
 * patches and flushes, so the number of events is unknown. */
#pragma once

#include "import/common/texts.h"

/* The sum of those in Perfetto's TraceStats. */
int64_t losses_in_trace_stats(struct reader stats);
/* Whether that key of a JSON trace's metadata is such a counter. */
bool losses_are_named(struct text key);
/* The count that such a key's value stands for. */
int64_t losses_in_json(struct text value);
