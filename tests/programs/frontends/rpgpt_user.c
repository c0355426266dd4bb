/* Uses all of rpgpt's header, and switches profiling on twice as its players do. */
#include <stdint.h>

#define PROFILING_IMPL
#include <rpgpt_profiling.h>

static int glyphs;

static void play(const char *file_name) {
    init_profiling(file_name);
    init_profiling_mythread(0);
    // clang-format off
#line 100
    PROFILE_SCOPE("frame")
        for (int i = 0; i < 3; i++) PROFILE_SCOPE("glyph") glyphs++;
    // clang-format on
    end_profiling_mythread();
    end_profiling();
}

int main(void) {
    play("first.spall");
    play("second.spall");
    return glyphs != 6;
}
