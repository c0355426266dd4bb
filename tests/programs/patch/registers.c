/* Values in every kind of register, across calls. The loops are long enough to take the client's
 * slow path many times. */
#include "scenes.h"

#include <stdarg.h>
#include <stdint.h>

enum { ROUNDS = 5000 };

KEPT static double add_variadic(int count, ...) {
    va_list values;
    va_start(values, count);
    double sum = 0;
    while (count--)
        sum += va_arg(values, double);
    va_end(values);
    return sum;
}

KEPT static long double _Complex turn(long double real, long double imaginary) {
    WORK();
    return __builtin_complex(imaginary / 3, real / 7);
}

struct large {
    long words[40];
};

KEPT static struct large shift(struct large large, long by) {
    large.words[by % 40] += by;
    return large;
}

KEPT static void arguments(void) {
    double sum = 0;
    long double _Complex number = 1;
    struct large large = {{0}};
    for (int i = 0; i < ROUNDS; i++) {
        sum += add_variadic(10, .5, 1., 2., 3., 4., 5., 6., 7., 8., (double)i);
        number += turn(i, sum);
        large = shift(large, i);
    }
    printf("%a %La %La %ld\n", sum, __real__ number, __imag__ number, large.words[7]);
}

/* through_registers() loads every register that a call may change, calls changes_nothing(), and
 * stores them again. That is what gcc's -fipa-ra may rely on. */
struct registers {
    _Alignas(64) uint8_t vectors[32][256];
    uint64_t general[20], flags;
};

void through_registers(const struct registers *in, struct registers *out, long vector_kind);

#define FUNCTION(name, body)                                                                       \
    ".type " name ", %function\n" name ": .cfi_startproc\n" body ".cfi_endproc\n.size " name       \
    ", . - " name "\n"
#define EACH(list, line) ".set i, 0\n.irp r, " list "\n" line "\n.set i, i + 1\n.endr\n"
#define LOW "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15"
#define ALL LOW ",16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31"

// clang-format off
#if defined(__x86_64__)
#define GENERAL "rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11"
#define VECTORS(sse, avx, avx512)                                                                  \
    "cmp $1, %r12\njg 2f\nje 1f\n" EACH(LOW, sse) "jmp 3f\n1:" EACH(LOW, avx) "jmp 3f\n2:" EACH(ALL, avx512) "3:"
__asm__(".text\n" FUNCTION("changes_nothing", ".skip 5, 0x90\nret\n")
    FUNCTION("through_registers",
    "push %rbx\npush %rbp\npush %r12\n.cfi_def_cfa_offset 32\nmov %rdi, %rbx\nmov %rsi, %rbp\nmov %rdx, %r12\n"
    VECTORS("movups i*256(%rbx), %xmm\\r", "vmovups i*256(%rbx), %ymm\\r", "vmovups i*256(%rbx), %zmm\\r")
    EACH(GENERAL, "mov 8192+i*8(%rbx), %\\r")
    "cmp %rax, %rcx\ncall changes_nothing\npushf\npopq 8352(%rbp)\n"
    EACH(GENERAL, "mov %\\r, 8192+i*8(%rbp)")
    VECTORS("movups %xmm\\r, i*256(%rbp)", "vmovups %ymm\\r, i*256(%rbp)", "vmovups %zmm\\r, i*256(%rbp)")
    "pop %r12\npop %rbp\npop %rbx\n.cfi_def_cfa_offset 8\nret\n"));

static long vector_kind(void) {
    return __builtin_cpu_supports("avx512f") ? 2 : __builtin_cpu_supports("avx") != 0;
}
#else
#include <sys/auxv.h>
#define GENERAL LOW ",16,17,18"
#define VECTORS(move, base)                                                                        \
    "cbnz x21, 1f\n" EACH(ALL, move " q\\r, [" base ", #i*256]") "b 2f\n1:" EACH(ALL, move " z\\r, [" base ", #i, mul vl]") "2:"
#define SAVED(pair)                                                                                \
    pair " x19, x20, [sp, #16]\n" pair " x21, x22, [sp, #32]\n" pair " d8, d9, [sp, #48]\n"        \
    pair " d10, d11, [sp, #64]\n" pair " d12, d13, [sp, #80]\n" pair " d14, d15, [sp, #96]\n"
__asm__(".text\n.arch_extension sve\n" FUNCTION("changes_nothing", "nop\nnop\nret\n")
    FUNCTION("through_registers",
    "nop\nstp x29, x30, [sp, #-112]!\n.cfi_def_cfa_offset 112\n" SAVED("stp") "mov x19, x0\nmov x20, x1\nmov x21, x2\n"
    VECTORS("ldr", "x19")
    EACH(GENERAL, "ldr x\\r, [x19, #8192+i*8]")
    "cmp x0, x1\nbl changes_nothing\nmrs x22, nzcv\nstr x22, [x20, #8352]\n"
    EACH(GENERAL, "str x\\r, [x20, #8192+i*8]")
    VECTORS("str", "x20")
    SAVED("ldp") "ldp x29, x30, [sp], #112\n.cfi_def_cfa_offset 0\nret\n"));

static long vector_kind(void) {
    return (getauxval(AT_HWCAP) & HWCAP_SVE) != 0;
}
#endif
// clang-format on

KEPT static void every_register(void) {
    static struct registers in, out;
    uint64_t hash = 0, random = 1;
    for (size_t i = 0; i < sizeof(in.vectors); i++)
        in.vectors[i / 256][i % 256] = (uint8_t)(i % 251);
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < 20; i++)
            in.general[i] = random = random * 6364136223846793005 + 1;
        through_registers(&in, &out, vector_kind());
        for (size_t at = 0; at < sizeof(out); at += 8) {
            uint64_t word;
            memcpy(&word, (const char *)&out + at, sizeof(word));
            hash = (hash ^ word) * 1099511628211 + (hash >> 32);
        }
    }
    printf("%jx\n", (uintmax_t)hash);
}

int main(int argc, char **argv) {
    static const struct scene scenes[] = {
        {"arguments", arguments}, {"every_register", every_register}, {NULL}};
    return argc < 2 || scenes_run(scenes, argv[1]);
}
