/* libprofd-patch.so: traces the functions of a program that was not built for it, by patching each
 * module after the loader has relocated it and before its constructors run. It patches an
 * allocator's entry points in the same way, for libprofd-memory.so. */
#include "client/patch/hooks.h"
#include "client/patch/module.h"
#include "client/patch/return_stubs.h"
#include "client/support/sanitizers.h"

#include <errno.h>
#include <string.h>
#include <sys/single_threaded.h>
#include <unistd.h>

static enum { NOT_STARTED, PATCHING, REFUSED } stage;
/* The modules that were loaded with the program. They stay first in the loader's list. */
static size_t n_first_modules;

static bool has_any_prefix(const char *path, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (strncmp(basename(path), *prefixes, strlen(*prefixes)) == 0)
            return true;
    return false;
}

bool is_tracer_library(const char *path) {
    return has_any_prefix(path, (const char *[]){"libZydis.", "libprofclient", "libprofd-", NULL});
}

/* The hooks run on these, or they switch and unwind stacks. */
static bool is_off_limits(const char *path) {
    static const char *const prefixes[] = {
        "linux-vdso", "ld-linux",  "libc.so",   "libpthread.so",
        "libdl.so",   "libgcc_s.", "libunwind", NULL,
    };
    return is_tracer_library(path) || has_any_prefix(path, prefixes);
}

static void patch_if_wanted(const struct dl_phdr_info *loaded) {
    const char *path = loaded->dlpi_name;
    bool may_patch = !path[0] || !is_off_limits(path);
    bool is_traced = may_patch && options_trace_functions() &&
                     (!path[0] || options_name_library(path) || hook_calls_are_in(loaded));
    if (is_traced || (may_patch && allocators_are_wanted()))
        module_patch(loaded, is_traced);
    /* A pattern that names every library does not ask for these. */
    else if (!may_patch && options_name_library(path) && !options_name_library("lib.so"))
        report_warning(basename(path), "not patched, since tracing relies on it");
}

static int patch_first_module(struct dl_phdr_info *loaded, size_t size, void *data) {
    (void)size, (void)data;
    n_first_modules++;
    patch_if_wanted(loaded);
    return 0;
}

SANITIZERS_ALLOW_PRELOAD

static const char *prepare(void) {
    /* Sanitizers intercept mmap(), and read return addresses. */
    if (__sanitizer_print_stack_trace)
        return "not patched, since it is built with a sanitizer";
    if (!__libc_single_threaded)
        return "not patched, since other threads were already running";
    if (!options_trace_functions())
        return NULL;
    if (!hooks_prepare())
        return "not patched, since the process has a shadow stack";
    if (!return_stubs_prepare(options_find(environ, RETURN_STUBS_VARIABLE)))
        return "not patched, since there is not enough memory";
    return NULL;
}

__attribute__((constructor)) static void start(void) {
    if (stage != NOT_STARTED || !environ)
        return;
    int saved_errno = errno;
    options_read();
    const char *refusal = prepare();
    stage = refusal ? REFUSED : PATCHING;
    if (!refusal)
        dl_iterate_phdr(patch_first_module, NULL);
    else if (options_trace_functions())
        report_warning(program_invocation_short_name, refusal);
    errno = saved_errno;
}

/* Every module's _init() calls this hook of gprof's, if it is defined. Replacing dlopen() would not
 * do: that would change which library it searches for, and come after the constructors. */
__attribute__((visibility("default"))) void __gmon_start__(void);

/* The loader's list of modules, as __gmon_start__() finds it. */
struct listing {
    uintptr_t caller;
    size_t caller_place, count;
    uint64_t loads; /* since the process began */
};

static int list_module(struct dl_phdr_info *loaded, size_t size, void *data) {
    (void)size;
    struct listing *listing = data;
    if (module_readable_bytes(&(struct module){loaded}, listing->caller))
        listing->caller_place = listing->count;
    listing->count++;
    listing->loads = loaded->dlpi_adds;
    return 0;
}

/* A module that is still bound to __gmon_start__() has neither been patched nor begun to run. */
static int patch_new_module(struct dl_phdr_info *loaded, size_t size, void *data) {
    (void)size;
    size_t *to_pass = data;
    if (*to_pass)
        --*to_pass;
    else if (imports_unbind(loaded, (const void *)__gmon_start__))
        patch_if_wanted(loaded);
    return 0;
}

/* Patches all that a dlopen() has loaded, at its first _init(). Later would be too late: one
 * library's constructor may start a thread that runs the code of another. */
void __gmon_start__(void) {
    static uint64_t loads_seen;
    start();
    if (stage != PATCHING)
        return;
    int saved_errno = errno;
    struct listing listing = {(uintptr_t)__builtin_return_address(0)};
    dl_iterate_phdr(list_module, &listing);
    if (listing.caller_place >= n_first_modules) {
        /* New modules come last, so the others need no search. */
        uint64_t most_new = listing.loads - loads_seen;
        size_t to_pass =
            most_new < listing.count - n_first_modules ? listing.count - most_new : n_first_modules;
        loads_seen = listing.loads;
        dl_iterate_phdr(patch_new_module, &to_pass);
    }
    errno = saved_errno;
}
