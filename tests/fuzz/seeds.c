#include "fuzz.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static char folder[] = "/tmp/profd-fuzz-XXXXXX";
static char *seeds;

int LLVMFuzzerInitialize(int *argc, char ***argv);
const char *__ubsan_default_options(void);

const char *__ubsan_default_options(void) {
    return "halt_on_error=1:print_stacktrace=1";
}

const char *fuzz_folder(void) {
    return folder;
}

void fuzz_add_seed(struct bytes *seed) {
    static int count;
    g_autofree char *path = g_strdup_printf("%s/%d", seeds, count++);
    g_assert(g_file_set_contents_full(path, (const char *)seed->data, (gssize)seed->length,
                                      G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    bytes_clear(seed);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void remove_folder(void) {
    nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    g_assert(mkdtemp(folder) && atexit(remove_folder) == 0);
    seeds = g_build_filename(folder, "seeds", NULL);
    g_assert(mkdir(seeds, 0700) == 0);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    fuzz_start();
    /* Files on the command line are inputs to run again, and cannot be mixed with folders. */
    if (*argc > 1 && g_file_test((*argv)[*argc - 1], G_FILE_TEST_IS_REGULAR))
        return 0;
    static char **arguments;
    arguments = g_new0(char *, *argc + 2);
    memcpy(arguments, *argv, *argc * sizeof(*arguments));
    arguments[(*argc)++] = seeds;
    *argv = arguments;
    return 0;
}
