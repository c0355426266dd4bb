#include "formats/export.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

static const struct exporter *const exporters[] = {&exporter_sqlite};

int export_find(const struct exporter **out, const char *format, struct error *err) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(exporters); i++) {
        g_string_append_printf(names, " %s", exporters[i]->name);
        *out = exporters[i];
        if (g_strcmp0(exporters[i]->name, format) == 0)
            return 0;
    }
    if (!format)
        return error_set(err, -EINVAL, "export needs a --format, one of:%s", names->str);
    return error_set(err, -EINVAL, "--format takes one of:%s; not '%s'", names->str, format);
}

static const char *volatile unfinished_path;

static void remove_unfinished(int number) {
    if (unfinished_path)
        unlink(unfinished_path);
    signal(number, SIG_DFL);
    raise(number);
}

int64_t export_to_file(const struct exporter *exporter, const struct export_source *source,
                       const char *path, GPtrArray *notes, struct error *err) {
    struct stat status;
    if (lstat(path, &status) == 0 &&
        !(S_ISREG(status.st_mode) && (status.st_size == 0 || exporter->recognises(path))))
        return error_set(
            err, -EEXIST,
            "%s is in the way, and is no earlier export; remove it or choose another name", path);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *draft = g_strconcat(absolute, ".XXXXXX", NULL);
    int fd = g_mkstemp_full(draft, O_RDWR | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_set(err, -errno, "cannot write %s: %s", path, g_strerror(errno));
    close(fd);
    unfinished_path = draft;
    signal(SIGINT, remove_unfinished);
    signal(SIGTERM, remove_unfinished);
    signal(SIGXFSZ, SIG_IGN);
    int64_t rows = exporter->write(source, draft, notes, err);
    if (rows >= 0 && rename(draft, path) != 0)
        rows = error_set(err, -errno, "cannot write %s: %s", path, g_strerror(errno));
    if (rows < 0)
        unlink(draft);
    unfinished_path = NULL;
    return rows;
}
