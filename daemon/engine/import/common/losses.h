/* losses.h: the counters in which a trace's recorder says that it lost events. They count chunks,
 * patches and flushes, so the number of events is unknown. */
#pragma once

#include "import/common/texts.h"

/* The sum of the loss counters in Perfetto's TraceStats message. */
int64_t losses_in_trace_stats(struct reader stats);
/* Whether @key, in a JSON trace's metadata, names a loss counter. */
bool losses_are_named(struct text key);
/* The count that a loss counter's JSON @value stands for. */
int64_t losses_in_json(struct text value);
