/* Runs a loop in anonymous memory three times, under three names in its perf map. Between them it
 * runs the shell command in its argument. */
#include "busy.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__x86_64__)
/* push %rbp; mov %rsp, %rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
static const uint8_t loop[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
#else
/* stp x29, x30, [sp, -16]!; mov x29, sp; 1: subs x0, x0, 1; b.ne 1b; ldp x29, x30, [sp], 16; ret */
static const uint32_t loop[] = {0xa9bf7bfd, 0x910003fd, 0xf1000400,
                                0x54ffffe1, 0xa8c17bfd, 0xd65f03c0};
#endif

static KEPT void run_code(char *code, const char *command) {
    for (int64_t end = thread_cpu_ns() + 40000000; thread_cpu_ns() < end;)
        ((void (*)(long))code)(200000);
    if (system(command) != 0) // NOLINT(cert-env33-c)
        exit(1);
}

int main(int argc, char **argv) {
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (argc != 2 || page == MAP_FAILED)
        return 1;
    char *code = memcpy(page + 64, loop, sizeof(loop)), path[64];
    __builtin___clear_cache(code, code + sizeof(loop));
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
    int map = open(path, O_WRONLY | O_TRUNC);
    if (map < 0)
        map = open(path, O_WRONLY | O_CREAT | O_EXCL, 0644);
    uintptr_t start = (uintptr_t)code;

    dprintf(map, "no entry\n%0100000d\n%lx %zx JS:*first app.js:1\n", 0, start, sizeof(loop));
    dprintf(map, "0x%lx 0x100 in its", start - 16);
    run_code(code, argv[1]);

    dprintf(map, " place\n");
    run_code(code, argv[1]);

    if (ftruncate(map, 0) != 0 || lseek(map, 0, SEEK_SET) != 0)
        return 1;
    dprintf(map, "%lx %zx in a new map\n%0200000d\n", start, sizeof(loop), 0);
    run_code(code, argv[1]);
    return 0;
}
