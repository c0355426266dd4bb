#include "view/timeline_json.h"

#include "base/text.h"
#include "store/db/schema.h"
#include "table/table_json.h"
#include "timeline/track_list.h"

#include <errno.h>

struct layout_writer {
    yajl_gen json; /* or NULL */
    struct track_index *tracks;
    uint64_t hash;
    int64_t origin;
};

int timeline_catalog_new(struct catalog **out, struct database *database, const char *runs,
                         struct error *err) {
    /* Without a daemon nothing is running, whatever a killed one has left in the store. */
    struct filter filter = {.live = !runs && !database->has_no_writer, .run_list = runs};
    if (runs && !g_regex_match_simple("^[1-9][0-9]{0,17}(,[1-9][0-9]{0,17})*$", runs,
                                      G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0))
        return error_set(err, -EINVAL, "run takes the numbers of runs, with commas between");
    return catalog_new(out, database, &filter, err);
}

int64_t timeline_origin(const struct catalog *catalog) {
    int64_t origin = catalog->runs->len ? INT64_MAX : 0;
    POINTERS_FOR_EACH(const struct run, run, catalog->runs)
        origin = MIN(origin, run->start);
    return origin;
}

static void hash(struct layout_writer *writer, uint64_t value) {
    writer->hash = (writer->hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    writer->hash ^= writer->hash >> 32;
}

static void put(struct layout_writer *writer, const char *key, struct cell value) {
    hash(writer, value.type == CELL_TEXT ? g_str_hash(value.text) : (uint64_t)value.integer);
    if (writer->json)
        json_member(writer->json, key, value);
}

static void put_times(struct layout_writer *writer, int64_t start, int64_t end) {
    put(writer, "start_ns", CELL_INT(start - writer->origin));
    if (writer->json)
        json_member(writer->json, "end_ns", CELL_INT(end - writer->origin));
}

/* @mark is one of yajl's functions that open or close a map or an array. */
static void put_mark(struct layout_writer *writer, yajl_gen_status (*mark)(yajl_gen)) {
    if (writer->json)
        mark(writer->json);
}

static void open_list(struct layout_writer *writer, const char *key) {
    if (writer->json)
        json_text(writer->json, key);
    put_mark(writer, yajl_gen_array_open);
}

static void put_tracks(struct layout_writer *writer, struct process *process) {
    g_autoptr(GArray) tracks = track_list_new(writer->tracks, process);
    ARRAY_FOR_EACH(const struct listed_track, track, tracks) {
        put_mark(writer, yajl_gen_map_open);
        put(writer, "kind", CELL_STRING(track->kind));
        put(writer, "key", CELL_INT(track->key));
        put(writer, "name", CELL_STRING(track->name));
        put(writer, "tid", CELL_INT(track->tid));
        put(writer, "unit", CELL_STRING(track->unit));
        /* Tiles tell of more rows too, so this is no part of the layout. */
        if (writer->json)
            json_member(writer->json, "rows", CELL_INT(track->rows));
        put_mark(writer, yajl_gen_map_close);
    }
}

static void put_processes(struct layout_writer *writer, const struct catalog *catalog) {
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        put_mark(writer, yajl_gen_map_open);
        put(writer, "id", CELL_INT(process->id));
        put(writer, "run", CELL_INT(process->run->id));
        put(writer, "pid", CELL_INT(process->pid));
        put(writer, "name", CELL_STRING(process->name));
        put(writer, "command", CELL_STRING(process->command));
        put(writer, "state", CELL_STRING(process->state));
        put(writer, "cause", CELL_STRING(process->cause));
        put_times(writer, process->start, process->end);
        open_list(writer, "tracks");
        put_tracks(writer, process);
        put_mark(writer, yajl_gen_array_close);
        put_mark(writer, yajl_gen_map_close);
    }
}

static void put_runs(struct layout_writer *writer, const struct catalog *catalog) {
    g_autoptr(GHashTable) running = map_new(NULL);
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        if (strcmp(process->state, PROCESS_RUNNING) == 0)
            g_hash_table_add(running, (void *)process->run);
    POINTERS_FOR_EACH(const struct run, run, catalog->runs) {
        put_mark(writer, yajl_gen_map_open);
        put(writer, "run", CELL_INT(run->id));
        put(writer, "name", CELL_STRING(run->name));
        put(writer, "command", CELL_STRING(run->command));
        put_times(writer, run->start, run->end);
        put(writer, "start_unix_ns", CELL_INT(run->unix_start));
        put(writer, "running", CELL_BOOL(g_hash_table_contains(running, run)));
        put_mark(writer, yajl_gen_map_close);
    }
}

uint64_t timeline_write_json(yajl_gen json, const char *store_path, struct catalog *catalog,
                             struct track_index *tracks) {
    struct layout_writer writer = {json, tracks};
    if (catalog) {
        hash(&writer, (uint64_t)catalog->database->followed_store);
        writer.origin = timeline_origin(catalog);
    }
    put(&writer, "store", CELL_STRING(store_path));
    put(&writer, "origin", CELL_STRING(text_integer(writer.origin).text));
    open_list(&writer, "runs");
    if (catalog)
        put_runs(&writer, catalog);
    put_mark(&writer, yajl_gen_array_close);
    open_list(&writer, "processes");
    if (catalog)
        put_processes(&writer, catalog);
    put_mark(&writer, yajl_gen_array_close);
    return writer.hash;
}
