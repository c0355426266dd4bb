/* A line for each call path of each thread, with its self time in ns or its bytes. */
#include "export/call_paths.h"

#include "base/text.h"

struct folded {
    struct output *output;
    struct global_sites *places;
};

/* The format has no escapes. A semicolon would start a frame, a newline a path, and a number after
 * a space at the end would be read as a second count. */
static char *frame_name(const struct site *site) {
    char *name = g_strchomp(g_strdelimit(text_for_terminal(site->name), ";", ','));
    char *space = strrchr(name, ' ');
    if (space && !space[1 + strspn(space + 1, "0123456789.")])
        *space = '_';
    return name;
}

static void write_path(void *data, const struct call_path *path) {
    struct folded *folded = data;
    for (uint32_t depth = 0; depth < path->depth; depth++) {
        g_autofree char *name = frame_name(global_sites_site(folded->places, path->places[depth]));
        output_text(folded->output, name);
        output_text(folded->output, depth + 1 < path->depth ? ";" : " ");
    }
    output_number(folded->output, path->self);
    output_text(folded->output, "\n");
    output_pace(folded->output);
}

static int write_paths(struct export_job *job, struct error *err) {
    TRY(call_paths_check(job, err));
    CLEANUP(global_sites_free) struct global_sites *places = global_sites_new();
    call_paths_visit(job, places, write_path, &(struct folded){job->output, places});
    return 0;
}

const struct exporter exporter_folded = {
    .name = "folded",
    .summary = "self time by call path, for flamegraph.pl",
    .write = write_paths,
    .flags = call_paths_flags,
};
