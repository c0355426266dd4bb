/* A library whose functions reach their return address in ways that are easy to miss. It has the
 * main() of a program that is linked from nothing else. */
#include "scenes.h"

#include <dlfcn.h>

void *open_with(const char *name, int flags);
void *open_lazily(const char *name);

KEPT void *open_with(const char *name, int flags) {
    WORK();
    return dlopen(name, flags);
}

/* This tail call goes through the PLT or the GOT. */
KEPT void *open_lazily(const char *name) {
    WORK();
    return open_with(name, RTLD_LAZY);
}

#if defined(__x86_64__)
/* gcc reads it as the first two do, when it stores the address and its neighbour as one vector. */
__asm__(".macro reader name, instruction:vararg\n"
        ".type \\name, @function\n"
        "\\name: .cfi_startproc\n"
        "push %rax; .cfi_def_cfa_offset 16\n"
        "\\instruction\n"
        "pop %rax; .cfi_def_cfa_offset 8\n"
        "vmovq %xmm0, %rax; ret\n"
        ".cfi_endproc; .size \\name, . - \\name\n"
        ".endm\n"
        ".pushsection .text\n"
        "reader read_by_vex, vmovq 8(%rsp), %xmm0\n"
        "reader read_by_evex, {evex} vmovq 8(%rsp), %xmm0\n"
        "read_without_tables: mov (%rsp), %rax; ret\n"
        ".popsection");
__attribute__((visibility("hidden"))) char *read_by_vex(void), *read_by_evex(void),
    *read_without_tables(void);

KEPT static char *pass_on(void) {
    WORK();
    return read_without_tables();
}

KEPT static void read_addresses(void) {
    char *here = (char *)read_addresses;
    printf("%td\n", pass_on() - here);
    if (__builtin_cpu_supports("avx"))
        printf("%td\n", read_by_vex() - here);
    if (__builtin_cpu_supports("avx512f"))
        printf("%td\n", read_by_evex() - here);
}
#endif

int main(void) {
#if defined(__x86_64__)
    read_addresses();
#endif
    /* Only this library's RUNPATH leads there. */
    printf("%d\n", open_lazily("libfirst.so") != NULL);
    return 0;
}
