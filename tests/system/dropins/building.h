/* building.h: compiling programs against headers that the project does not hold. */
#pragma once

#include "../api/queries.h"

#define PROGRAMS "$SOURCE/tests/programs/dropins/"
#define COMPAT(name) " -I$SOURCE/include/compat/" name " "
#define DROPIN(library) " -L$BUILD/client/dropins -Wl,-rpath,$BUILD/client/dropins -l" library " "
#define REAL_HEADERS " -I$SOURCE/../shared/real-headers -I" PROGRAMS "stubs "
#define NVTX_HEADERS " -isystem $(echo $SOURCE/build-oracles/nvtx/targets/*/include) "

/* Each skips the test if that is missing. */
void need_real_header(const char *name);
void need_oracle(const char *name);
/* Makes ./program, with warnings as errors. */
void build(const char *compiler, const char *arguments);
