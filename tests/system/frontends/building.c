#include "building.h"

#define REAL_HEADERS "$SOURCE/../shared/real-headers"

const char *next_headers(const char *last) {
    static const char stand_ins[] = "-I" PROGRAMS "stubs";
    if (!last)
        return stand_ins;
    if (last == stand_ins && run("test -d " REAL_HEADERS).status == 0)
        return "-I" REAL_HEADERS " -I" PROGRAMS "stubs";
    return NULL;
}

void need_oracle(const char *name) {
    if (run("test -d $SOURCE/build-oracles/%s", name).status != 0)
        cr_skip_test("%s is missing; ./dev oracles installs it", name);
}

void build(const char *compiler, const char *arguments) {
    if (harness_is_sanitized() && strstr(compiler, "clang"))
        cr_skip_test("clang's sanitizers cannot load libraries that have gcc's");
    run_ok("rm -f run.profd && %s -D_GNU_SOURCE -Wall -Wextra -Werror -pthread %s %s -o program",
           compiler, harness_is_sanitized() ? "-fsanitize=address,undefined" : "", arguments);
}
