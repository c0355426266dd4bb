/* profd. The client has the hooks for -finstrument-functions. */
#include "tool.h"

#include <profd/profd.h>

void tool_wait_for_collector(void) {}

void tool_write_zones(long count) {
    for (long i = 0; i < count; i++) {
        PROFD_ZONE("empty");
    }
}
