/* Built with -finstrument-functions. It prints whether the code of hot() has changed. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

enum { MANY = 1000000, CODE_BYTES = 48 };

static volatile int sink;

KEPT void hot(void) {
    sink++;
}

KEPT void rare(void) {
    sink++;
}

static inline __attribute__((always_inline)) void inlined(void) {
    sink++;
}

KEPT void first(void) {
    sink++;
}

KEPT void second(void) {
    sink++;
}

#if defined(__x86_64__) && !defined(PLAIN)
/* As if first() and second() were inlined, and the compiler had merged their calls of the hooks. */
void merged(int is_second);
__asm__(".text\n"
        ".type merged, @function\n"
        "merged: .cfi_startproc\n"
        "    push %rbx; .cfi_def_cfa_offset 16\n"
        "    mov first@GOTPCREL(%rip), %rbx\n"
        "    test %edi, %edi; jnz 2f\n"
        "1:  mov %rbx, %rdi; xor %esi, %esi; call __cyg_profile_func_enter@PLT\n"
        "    mov %rbx, %rdi; xor %esi, %esi; call __cyg_profile_func_exit@PLT\n"
        "    .cfi_remember_state; pop %rbx; .cfi_def_cfa_offset 8; ret; .cfi_restore_state\n"
        "2:  mov second@GOTPCREL(%rip), %rbx; jmp 1b\n"
        "    .cfi_endproc\n"
        ".size merged, . - merged");
#else
#define merged(is_second) ((is_second) ? second() : first())
#endif

KEPT void work(int rounds) {
    for (int round = 0; round < rounds; round++) {
        hot();
        inlined();
        first();
        merged(round % 50000 == 1);
        if (round % 10000 == 0)
            rare();
    }
}

int main(int argc, char **argv) {
    char before[CODE_BYTES];
    const char *volatile code = (const char *)hot;
    memcpy(before, code, sizeof(before));
    work(argc > 1 ? atoi(argv[1]) : MANY);
    puts(memcmp(before, code, sizeof(before)) ? "changed" : "same");
    fflush(stdout);
    if (fork() == 0) {
        work(100);
        _exit(0);
    }
    wait(NULL);
    if (argc > 2 && system(argv[2]) == 0)
        work(100);
    return sink < 0;
}
