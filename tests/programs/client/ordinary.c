/* Built with -finstrument-functions. Calls, pushes and plots, enough to fill several blocks. */
#include <profd/profd.h>

static __attribute__((noinline)) void leaf(void) {
    __asm__ volatile("");
}

int main(void) {
    for (int i = 0; i < 3000; i++) {
        int level = PROFD_PUSH("pushed");
        leaf();
        PROFD_PLOT("level", level + PROFD_POP());
    }
}
