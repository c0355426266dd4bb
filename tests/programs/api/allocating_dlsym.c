/* A dlsym() that allocates, as glibc's did before 2.34. It keeps one block from call to call. */
#include "check.h"

#include <dlfcn.h>

static char *kept;

void *dlsym(void *restrict handle, const char *restrict name) {
    char *scratch = calloc(1, 32);
    CHECK(scratch && !scratch[31]);
    free(scratch);
    CHECK((kept = realloc(kept, 64)));
    memcpy(kept, "kept", sizeof("kept"));
    __typeof__(&dlsym) real = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
    return real(handle, name);
}

__attribute__((destructor)) static void report(void) {
    CHECK((kept = realloc(kept, 128)) && write(STDOUT_FILENO, kept, 4) == 4);
    free(kept);
}
