/* sparse-attributes REQUESTS: a hundred zones for each request, of which one has attributes. */
#include <profd/profd.h>

#include <stdlib.h>

enum { INNER_ZONES = 99 };

int main(int argc, char **argv) {
    static const char *const routes[] = {"/home", "/cart", "/item", "/search"};
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (long id = 0; id < count; id++) {
        PROFD_ZONE_AS(request, "request");
        PROFD_ATTR(request, "route", routes[id % 4]);
        PROFD_ATTR(request, "id", id);
        for (int i = 0; i < INNER_ZONES; i++) {
            PROFD_ZONE("step");
        }
    }
    return 0;
}
