#include "formats/export.h"

#include "query/caveats.h"

#include <errno.h>

const struct exporter *const exporters[] = {
    &exporter_perfetto,   &exporter_chrome, &exporter_spall,  &exporter_folded,
    &exporter_speedscope, &exporter_pprof,  &exporter_sqlite,
#define ROW_EXPORTER(name) &exporter_##name,
#include "rows/all.h"
    NULL,
};

int export_find(const struct exporter **out, const char *format, struct error *err) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (const struct exporter *const *exporter = exporters; *exporter; exporter++) {
        g_string_append_printf(names, " %s", (*exporter)->name);
        *out = *exporter;
        if (g_strcmp0((*exporter)->name, format) == 0)
            return 0;
    }
    if (!format)
        return error_set(err, -EINVAL, "export needs a --format, one of:%s", names->str);
    return error_set(err, -EINVAL, "--format takes one of:%s; not '%s'", names->str, format);
}

static bool output_has_failed(void *output) {
    return ((struct output *)output)->failure;
}

int export_run(const struct exporter *exporter, struct database *database,
               const struct filter *filter, const char *path, struct table *report,
               void (*show_progress)(double share), struct error *err) {
    if (!path && (exporter->needs_a_file || (exporter->is_binary && isatty(STDOUT_FILENO))))
        return error_set(err, -EINVAL, "export --format %s needs a file: -o FILE", exporter->name);
    CLEANUP(selection_free) struct selection *selection = NULL;
    TRY(selection_new(&selection, database, filter, err));
    if (selection->runs->len == 0)
        return error_set(err, -ENOENT, "there is nothing to export: no run has been recorded");
    bool gzip = exporter->is_always_gzipped || (path && g_str_has_suffix(path, ".gz"));
    CLEANUP(output_free) struct output *output = NULL;
    TRY(output_new(&output, path, gzip, err));
    if (exporter->needs_a_file && (gzip || !output->draft_path))
        return error_set(err, -EINVAL, "export --format %s needs a plain file, not %s",
                         exporter->name, path);
    selection->interrupted = output_has_failed;
    selection->interrupted_data = output;
    caveats_title(selection, report);
    int result =
        exporter->write(&(struct export_job){selection, output, report, show_progress}, err);
    caveats_add(selection, &(struct question_kind){.inexact_after = (1 << LOSS_KINDS) - 1}, report);
    if (!output->failure)
        TRY(result < 0 ? result : selection_check(selection, err));
    return output_finish(output, err);
}
