/* No profiler: what the workloads cost by themselves. */
#include "tool.h"

void tool_wait_for_collector(void) {}

void tool_write_zones(long count) {
    (void)count;
}
