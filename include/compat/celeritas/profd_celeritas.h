/* profd_celeritas.h: what libprofclient-celeritas exports to ScopedProfiling.profd.cc. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

void profd_celeritas_push(const char *name, size_t length, uint32_t color, int32_t payload,
                          uint32_t category);
void profd_celeritas_pop(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
