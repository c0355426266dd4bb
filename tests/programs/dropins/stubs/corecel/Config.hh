// The least of Celeritas's other headers that its ScopedProfiling needs.
#pragma once

#ifndef CELER_USE_DEVICE
#define CELER_USE_DEVICE 1
#endif
#define CELERITAS_USE_PERFETTO 0
