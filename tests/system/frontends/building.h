/* building.h: compiling programs against headers that the project does not hold. */
#pragma once

#include "../api/queries.h"

#define PROGRAMS "$SOURCE/tests/programs/frontends/"
#define COMPAT(name) " -I$SOURCE/include/compat/" name " "
#define FRONTEND(folder, library)                                                                  \
    " -{L,Wl\\,-rpath\\,}$BUILD/client/frontends/" folder " -l" library " "
#define NVTX_HEADERS " -isystem $(echo $SOURCE/build-oracles/nvtx/targets/*/include) "

/* Runs its body with the flags for the project's stand-ins for other projects' headers, and again
 * with those for the real ones if they are beside the repository. */
#define FOR_EACH_HEADERS(flags) for (const char *flags = NULL; (flags = next_headers(flags));)
const char *next_headers(const char *last);
/* Skips the test if that is missing. */
void need_oracle(const char *name);
/* Makes ./program, with warnings as errors. */
void build(const char *compiler, const char *arguments);
