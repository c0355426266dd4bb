/* A profile for each thread, in which a call path is one sample, weighted by its self time. */
#include "export/call_paths.h"

#include "base/map.h"

#include <inttypes.h>

struct speedscope {
    struct output *output;
    const struct track_info *track;
    GArray *weights;
    const char *unit;
    uint32_t n_places;
};

static void write_member(struct output *output, const char *opening, const char *text) {
    output_text(output, opening);
    output_json_string(output, text, strlen(text));
}

static void close_profile(struct speedscope *file) {
    int64_t total = 0;
    output_text(file->output, "],\n\"weights\":[");
    ARRAY_FOR_EACH(const int64_t, weight, file->weights) {
        output_text(file->output, (const char *)weight == file->weights->data ? "" : ",");
        output_number(file->output, *weight);
        total += *weight;
    }
    output_text(file->output, "],\"startValue\":0,\"endValue\":");
    output_number(file->output, total);
    output_text(file->output, "}");
    g_array_set_size(file->weights, 0);
}

static void write_path(void *data, const struct call_path *path) {
    struct speedscope *file = data;
    if (path->track != file->track) {
        if (file->track)
            close_profile(file);
        g_autofree char *name =
            g_strdup_printf("%s (%" PRId64 ")", path->track->name, path->track->tid);
        output_text(file->output, file->track ? ",\n" : "\n");
        write_member(file->output, "{\"type\":\"sampled\",\"unit\":", file->unit);
        write_member(file->output, ",\"name\":", name);
        output_text(file->output, ",\"samples\":[");
        file->track = path->track;
    }
    output_text(file->output, file->weights->len ? ",[" : "[");
    for (uint32_t depth = 0; depth < path->depth; depth++) {
        output_number(file->output, path->places[depth] - 1);
        output_text(file->output, depth + 1 < path->depth ? "," : "]");
        file->n_places = MAX(file->n_places, path->places[depth]);
    }
    g_array_append_val(file->weights, path->self);
    output_pace(file->output);
}

static int write_file(struct export_job *job, struct error *err) {
    TRY(call_paths_check(job, err));
    struct output *output = job->output;
    CLEANUP(global_sites_free) struct global_sites *places = global_sites_new();
    g_autoptr(GArray) weights = g_array_new(FALSE, FALSE, sizeof(int64_t));
    struct speedscope file = {.output = output,
                              .weights = weights,
                              .unit = call_paths_are_of_memory(job) ? "bytes" : "nanoseconds"};
    write_member(output,
                 "{\"$schema\":\"https://www.speedscope.app/"
                 "file-format-schema.json\",\"exporter\":\"profd\",\"name\":",
                 ((const struct run *)job->catalog->runs->pdata[0])->command);
    output_text(output, ",\"profiles\":[");
    call_paths_visit(job, places, write_path, &file);
    if (file.track)
        close_profile(&file);
    output_text(output, "],\n\"shared\":{\"frames\":[");
    for (uint32_t place = 1; place <= file.n_places; place++) {
        const struct site *site = global_sites_site(places, place);
        write_member(output, place > 1 ? ",\n{\"name\":" : "\n{\"name\":", site->name);
        write_member(output, ",\"file\":", site->file);
        output_text(output, ",\"line\":");
        output_number(output, site->line);
        output_text(output, "}");
        output_pace(output);
    }
    output_text(output, "]}}\n");
    return 0;
}

const struct exporter exporter_speedscope = {
    .name = "speedscope",
    .summary = "self time by call path and thread, for speedscope's left-heavy and sandwich views",
    .write = write_file,
    .flags = call_paths_flags,
};
