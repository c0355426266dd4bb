#include "sandbox.h"

#include "support.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define CALL(name)                                                                                 \
    { #name, SYS_##name }
#define LOAD_NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define ANSWER(number, verdict)                                                                    \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1), BPF_STMT(BPF_RET | BPF_K, verdict)

static const struct {
    const char *name;
    unsigned number;
} calls[] = {
    CALL(close),     CALL(connect),
    CALL(fcntl),     CALL(fstat),
    CALL(ftruncate), CALL(getpid),
    CALL(getrandom), CALL(gettid),
    CALL(madvise),   CALL(memfd_create),
    CALL(mmap),      CALL(mremap),
    CALL(munlock),   CALL(munmap),
    CALL(nanosleep), CALL(newfstatat),
    CALL(openat),    CALL(prctl),
    CALL(pread64),   CALL(prlimit64),
    CALL(read),      CALL(sched_getscheduler),
    CALL(sendmsg),   CALL(sigaltstack),
    CALL(socket),    CALL(tgkill),
};

static void install(struct sock_filter *filter, size_t length) {
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                &(struct sock_fprog){(unsigned short)length, filter}) == 0);
}

void sandbox_list_calls(void) {
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        puts(calls[i].name);
}

void sandbox_deny(const char *name) {
    size_t i = 0;
    while (strcmp(calls[i].name, name) != 0)
        CHECK(++i < COUNT_OF(calls));
    struct sock_filter filter[] = {LOAD_NUMBER, ANSWER(calls[i].number, SECCOMP_RET_ERRNO | EPERM),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    install(filter, COUNT_OF(filter));
    CHECK(syscall(calls[i].number, -1L, 0L, 0L, 0L, 0L, 0L) == -1 && errno == EPERM);
}

void sandbox_forbid_all(void) {
    /* Where the kernel does not trust the counter, even the vDSO's clock makes a call. */
    struct sock_filter filter[] = {LOAD_NUMBER, ANSWER(SYS_exit_group, SECCOMP_RET_ALLOW),
                                   ANSWER(SYS_clock_gettime, SECCOMP_RET_ALLOW),
                                   BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS)};
    install(filter, COUNT_OF(filter));
}
