#include "building.h"

void need_real_header(const char *name) {
    if (run("test -f $SOURCE/../shared/real-headers/%s", name).status != 0)
        cr_skip_test("../shared/real-headers/%s is absent", name);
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
