#include "view/source_file.h"

#include "base/cleanup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>

enum { MAX_SOURCE_BYTES = 16 << 20 };

#define SOURCE_SUFFIXES                                                                            \
    "c|cc|cp|cpp|cxx|c\\+\\+|cppm|ixx|h|hh|hp|hpp|hxx|h\\+\\+|inc|inl|ipp|tcc|tpp|txx|cu|cuh|hip|" \
    "cl|ispc|glsl|hlsl|m|mm|s|asm|f|for|f77|f90|f95|f03|f08|rs|go|zig|d|nim|odin|swift|adb|ads|"   \
    "pas|ml|hs|jl|java|kt|scala|cs|py|pyx|lua|rb|pl|js|mjs|ts|y|l"

/* The C++ library's headers have no suffix. */
static bool has_source_name(const char *path) {
    return g_regex_match_simple("\\.(" SOURCE_SUFFIXES ")$|/include/c\\+\\+/[^.][^/]*/\\w+$", path,
                                G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

/* O_PATH, because merely opening a device or a pipe can act on it, or wait. */
static int find_under(const char *folder, const char *name) {
    for (;; name += strlen("../")) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        int fd = open(path, O_PATH | O_CLOEXEC);
        /* A compiler that ran in a build folder names the project's files by "../". */
        if (fd >= 0 || !g_str_has_prefix(name, "../"))
            return fd;
    }
}

static int find(const char *name, const char *store_path) {
    if (g_path_is_absolute(name))
        return open(name, O_PATH | O_CLOEXEC);
    int fd = find_under(".", name);
    g_autofree char *folder = g_path_get_dirname(store_path);
    return fd >= 0 ? fd : find_under(folder, name);
}

int source_file_read(char **text, const char *name, const char *store_path, struct error *err) {
    CLEANUP(close) int fd = find(name, store_path);
    if (fd < 0)
        return error_set(
            err, errno == EACCES ? -EACCES : -ENOENT, "cannot read %s: %s%s", name,
            g_strerror(errno),
            g_path_is_absolute(name) ? "" : "; run `profctl view` where the program was built");
    /* The link leads to the very file that was checked, even if its name has since been reused. */
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *real_path = g_file_read_link(link, NULL);
    struct stat status;
    /* The files of /proc have no size, and some wait for ever when they are read. */
    bool is_plain = real_path && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
                    status.st_size > 0 && status.st_size <= MAX_SOURCE_BYTES;
    bool is_named_so = is_plain && has_source_name(real_path);
    if (!is_named_so && !(is_plain && status.st_mode & S_IXUSR))
        return error_set(err, -EACCES, "%s is not shown, since it is no source file", name);
    g_autofree char *content = NULL;
    gsize length;
    if (!g_file_get_contents(link, &content, &length, NULL))
        return error_set(err, -EACCES, "cannot read %s: %s", name, g_strerror(errno));
    if (strlen(content) != length || (!is_named_so && !g_str_has_prefix(content, "#!")))
        return error_set(err, -EACCES, "%s is not shown, since it is no source file", name);
    *text = STEAL(content);
    return 0;
}
