/* profd_roctx.h: the calls that both of AMD's roctx headers have. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef uint64_t roctx_range_id_t;

void roctxMarkA(const char *message);
/* Both return the range's level in its thread, from 0; a surplus pop returns -1. */
int roctxRangePushA(const char *message);
int roctxRangePop(void);
/* Such a range may overlap others, and stop on any thread. */
roctx_range_id_t roctxRangeStartA(const char *message);
void roctxRangeStop(roctx_range_id_t range);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#define roctxMark(message) roctxMarkA(message)
#define roctxRangePush(message) roctxRangePushA(message)
#define roctxRangeStart(message) roctxRangeStartA(message)
