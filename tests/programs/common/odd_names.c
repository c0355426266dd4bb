/* A zone for each argument, named by it. */
#include <profd/profd.h>

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        PROFD_ZONE(argv[i]);
    }
}
