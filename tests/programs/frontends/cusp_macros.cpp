// Uses every macro of CUSP's header.
#include <cusp_profiler.h>

// PROFILE_STOP() names the namespace without its parents.
using namespace cusp::detail;

template <typename Number> static void scoped(Number) {
    PROFILE_SCOPED();
    PROFILE_PAUSE_SCOPED();
}

static void started() {
    PROFILE_START();
    PROFILE_START_DESC("described");
    PROFILE_START_RAW("raw");
    PROFILE_PAUSE();
    PROFILE_UNPAUSE();
    PROFILE_STOP();
    PROFILE_STOP();
    PROFILE_STOP();
}

int main(int argc, const char *argv[]) {
    profiler::detect(argc, argv);
    PROFILE_SCOPED_RAW("all");
    for (int i = 0; i < 3; i++) {
        PROFILE_SCOPED_DESC("round");
        scoped(i);
    }
    started();
    profiler::dump();
}
