#include "base/vectors.h"

bool vectors_are_used;

#ifdef HAS_VECTORS
#include <sys/platform/x86.h>

__attribute__((constructor)) static void choose_vectors(void) {
    vectors_are_used = CPU_FEATURE_ACTIVE(AVX2);
}
#endif
