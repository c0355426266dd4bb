/* samples.h: small traces that use every part of their format, for tests and as fuzzers' seeds. */
#pragma once

#include "base/bytes.h"

enum packing { PACKED_NOT, PACKED_WITH_ZLIB, PACKED_WITH_ZSTD };

void sample_chrome(struct bytes *out);
void sample_spall(struct bytes *out, int version);
void sample_perfetto(struct bytes *out, enum packing packing);
/* Two machines, flows without a terminating id, and the recorder's counts of what it lost. */
void sample_perfetto_session(struct bytes *out);
/* Chrome's legacy events, with overridden pids and tids, and without durations. */
void sample_perfetto_legacy(struct bytes *out);
