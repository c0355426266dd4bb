/* vectors.h: whether to use AVX2, which is chosen at run time. Each loop that does has a portable
 * twin with the same results. GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2 turns it off. */
#pragma once

#include <stdbool.h>

extern bool vectors_are_used;

#ifdef __x86_64__
#define HAS_VECTORS 1
#define VECTOR_CODE __attribute__((target("avx2,popcnt")))
#endif
