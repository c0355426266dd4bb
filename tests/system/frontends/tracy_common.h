/* tracy_common.h: where the tests find the headers, ours and Tracy's, and the libraries. */
#pragma once

#include "../api/queries.h"

#define PROGRAMS "$SOURCE/tests/programs/frontends/tracy/"
#define OURS " -I$SOURCE/include -I$SOURCE/include/compat/tracy "
#define ORACLE "$SOURCE/build-oracles/tracy/"
#define THEIRS " -isystem " ORACLE "include/tracy "
#define LIBRARIES                                                                                  \
    " -L$BUILD/client/frontends/tracy -L$BUILD/client -lprofclient-tracy -lprofclient -pthread "   \
    "-Wl,-rpath,$BUILD/client/frontends/tracy:$BUILD/client "

static inline void need_real_tracy(void) {
    if (run("test -d " ORACLE "include/tracy").status != 0)
        cr_skip_test("Tracy's own client is missing; ./dev oracles installs it");
}

static inline void need_plain_libraries(void) {
    if (harness_is_sanitized())
        cr_skip_test("a program built here cannot link the sanitized libraries");
}
