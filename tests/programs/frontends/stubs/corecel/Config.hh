// The least of Celeritas's other headers that its ScopedProfiling needs.
#pragma once

#define CELER_USE_DEVICE 1
#define CELERITAS_USE_PERFETTO 0
