/* many-frames COUNT: frames of 10,000 zones each. */
#include <profd/profd.h>

#include <stdlib.h>

enum { ZONES_IN_A_FRAME = 10000 };

int main(int argc, char **argv) {
    PROFD_FRAME();
    for (long frames = argc > 1 ? strtol(argv[1], NULL, 10) : 0; frames > 0; frames--) {
        for (int i = 0; i < ZONES_IN_A_FRAME / 2; i++) {
            PROFD_ZONE("entity");
            PROFD_END(PROFD_BEGIN("move"));
        }
        PROFD_FRAME();
    }
    return 0;
}
