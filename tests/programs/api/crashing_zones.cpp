/* crashing-zones throw|text: dies in a zone, of an uncaught exception or inside profd's own call.
 */
#include <profd/profd.h>

#include <cstring>
#include <stdexcept>

static __attribute__((noinline)) void parse(int argc) {
    if (argc)
        throw std::runtime_error("bad input"); /* throws */
}

// NOLINTNEXTLINE(bugprone-exception-escape)
int main(int argc, char **argv) {
    PROFD_ZONE_AS(zone, "load");
    if (std::strcmp(argv[1], "text") == 0)
        PROFD_TEXT(zone, reinterpret_cast<const char *>(16));
    parse(argc);
    return 0;
}
