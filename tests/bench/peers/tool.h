/* tool.h: what the workloads need of a profiler. Each tool_*.c file is one implementation. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Returns when the collector is listening. */
void tool_wait_for_collector(void);
void tool_write_zones(long count);

#ifdef __cplusplus
}
#endif
