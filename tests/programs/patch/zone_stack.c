/* A zone that records its call stack, under two functions that are traced. */
#include "scenes.h"

#include <profd/profd.h>

KEPT static void inner(void) {
    static profd_site site = {.size = sizeof(site), .name = "work"};
    profd_zone zone = profd_zone_begin(&site);
    profd_zone_stack(zone, 3);
    profd_zone_end(zone);
    WORK();
}

KEPT static void outer(void) {
    inner();
    WORK();
}

int main(void) {
    outer();
    return work != 2;
}
