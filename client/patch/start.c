/* libprofd-patch.so: traces the functions of a program that was not built for it, by patching each
 * module after the loader has relocated it and before its constructors run. */
#include "client/patch/hooks.h"
#include "client/patch/module.h"
#include "client/patch/return_stubs.h"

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
    if (!path[0] ||
        (!is_off_limits(path) && (options_name_library(path) || hook_calls_are_in(loaded))))
        module_patch(loaded);
    /* A pattern that names every library does not ask for these. */
    else if (options_name_library(path) && !options_name_library("lib.so"))
        report_warning(basename(path), "not patched, since tracing relies on it");
}

static int patch_first_module(struct dl_phdr_info *loaded, size_t size, void *data) {
    (void)size, (void)data;
    n_first_modules++;
    patch_if_wanted(loaded);
    return 0;
}

/* Every sanitizer's runtime has this. They intercept mmap(), and read return addresses. */
__attribute__((weak)) void __sanitizer_print_stack_trace(void);

/* Without this, gcc's AddressSanitizer refuses to run after a preloaded library. */
__attribute__((visibility("default"))) const char *__asan_default_options(void);

const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}

static const char *prepare(void) {
    if (__sanitizer_print_stack_trace)
        return "not patched, since it is built with a sanitizer";
    if (!__libc_single_threaded)
        return "not patched, since other threads were already running";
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
    if (refusal)
        report_warning(program_invocation_short_name, refusal);
    else
        dl_iterate_phdr(patch_first_module, NULL);
    errno = saved_errno;
}

struct search {
    uintptr_t address;
    size_t place;
    struct dl_phdr_info found;
};

static int find_module(struct dl_phdr_info *loaded, size_t size, void *data) {
    (void)size;
    struct search *search = data;
    if (!module_readable_bytes(&(struct module){loaded}, search->address)) {
        search->place++;
        return 0;
    }
    search->found = *loaded;
    return 1;
}

/* Every module's _init() calls this hook of gprof's, if it is defined. Replacing dlopen() would not
 * do: that would change which library it searches for, and come after the constructors. */
__attribute__((visibility("default"))) void __gmon_start__(void);

void __gmon_start__(void) {
    start();
    int saved_errno = errno;
    struct search search = {(uintptr_t)__builtin_return_address(0)};
    if (stage == PATCHING && dl_iterate_phdr(find_module, &search) &&
        search.place >= n_first_modules)
        patch_if_wanted(&search.found);
    errno = saved_errno;
}
