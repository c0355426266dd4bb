/* crash.h: recording a crash from a signal handler. `profctl record --crashes` does this for any
 * program. Both calls are signal-safe, and both fault if a damaged stack leads them to memory that
 * is not mapped. docs/api.md is the manual. */
#ifndef PROFD_CRASH_H
#define PROFD_CRASH_H

#include <profd/profd.h>

#ifndef PROFD_DISABLE

#ifdef __cplusplus
extern "C" {
#endif

/* Records that this thread's signal is ending the process, with up to @depth frames from the
 * interrupted line. @info and @context are the siginfo_t and ucontext_t that its handler was given.
 * If the signal interrupted a call of profd's, that call must never go on. */
PROFD_API void profd_crash(const void *info, const void *context, int depth);
/* Returns 1 if a call on the stack of @context, a ucontext_t, will return to @address. That tells a
 * handler which is still running from one that longjmp() has left. It records nothing. */
PROFD_API int profd_stack_has(const void *context, const void *address);

#ifdef __cplusplus
}
#endif

#else

#define profd_crash(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_stack_has(...) PROFD_ZERO_(__VA_ARGS__)

#endif
#endif
