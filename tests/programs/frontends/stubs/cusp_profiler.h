// Stands in for CUSP's cusp/detail/profiler.h: it declares the same functions and macros, and then
// includes the file that profd replaces.
#pragma once

// As in CUSP's. This breaks any system header that comes later.
#define noinline __attribute__((noinline))

namespace cusp {
namespace detail {
namespace profiler {

void detect(int argc, const char *argv[]);
void detect(const char *commandLine);
void dump();
void enter(const char *name);
void exit();
void pause();
void unpause();
void reset();

template <void (&Undo)()> struct undo_at_end {
    ~undo_at_end() {
        Undo();
    }
};

} // namespace profiler
} // namespace detail
} // namespace cusp

#define PROFILE_START_RAW(name) profiler::enter(name)
#define PROFILE_START_DESC(name) PROFILE_START_RAW(name)
#define PROFILE_START() PROFILE_START_RAW(__PRETTY_FUNCTION__)
#define PROFILE_STOP() profiler::exit()
#define PROFILE_SCOPED_RAW(name)                                                                   \
    PROFILE_START_RAW(name);                                                                       \
    profiler::undo_at_end<profiler::exit> scope
#define PROFILE_SCOPED_DESC(name) PROFILE_SCOPED_RAW(name)
#define PROFILE_SCOPED() PROFILE_SCOPED_RAW(__PRETTY_FUNCTION__)
#define PROFILE_PAUSE() profiler::pause()
#define PROFILE_UNPAUSE() profiler::unpause()
#define PROFILE_PAUSE_SCOPED()                                                                     \
    PROFILE_PAUSE();                                                                               \
    profiler::undo_at_end<profiler::unpause> paused

#include <cusp/detail/profiler.inl>
