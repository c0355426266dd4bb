/* one-zone NAME [stay|die]: one zone of that name, on a thread called NAME-thread. */
#include <profd/profd.h>

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_WAIT_S = 120 };

int main(int argc, char **argv) {
    char thread[64];
    snprintf(thread, sizeof(thread), "%s-thread", argv[1]);
    profd_thread_name(thread);
    PROFD_END(PROFD_BEGIN(argv[1]));
    if (argc > 2 && strcmp(argv[2], "die") == 0)
        raise(SIGKILL);
    if (argc > 2)
        sleep(LONGEST_WAIT_S);
    return 0;
}
