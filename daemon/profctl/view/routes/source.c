/* /api/source: the lines around a site. */
#include "store/read/catalog.h"
#include "view/route.h"
#include "view/source_file.h"

#include <errno.h>
#include <inttypes.h>

enum { LINES_BEFORE = 20, LINES_AFTER = 60, MAX_LINE_BYTES = 1000 };

static void write_lines(yajl_gen json, char *text, int64_t first, int64_t last) {
    yajl_gen_array_open(json);
    for (int64_t number = 1; *text && number <= last; number++) {
        size_t length = strcspn(text, "\n");
        if (number >= first) {
            size_t shown = length - (length > 0 && text[length - 1] == '\r');
            g_autofree char *line = g_strndup(text, MIN(shown, MAX_LINE_BYTES));
            json_text(json, line);
        }
        text += length + (text[length] == '\n');
    }
    yajl_gen_array_close(json);
}

static int answer_source(struct route_request *request, struct error *err) {
    int64_t process, id;
    TRY(route_take_number(request, "process", 1, INT64_MAX, &process, err));
    TRY(route_take_number(request, "site", 1, UINT32_MAX, &id, err));
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    TRY(catalog_new(&catalog, request->database, &(struct filter){.only_process = process}, err));
    if (catalog->processes->len == 0)
        return error_set(err, -ENOENT, "there is no process %" PRId64, process);
    const struct site *site = process_site(catalog->processes->pdata[0], (uint32_t)id);
    TRY(catalog_check(catalog, err));
    if (!site->file[0])
        return error_set(err, -ENOENT, "the recording does not say which file this is in");
    g_autofree char *text = NULL;
    TRY(source_file_read(&text, site->file, request->database->path, err));

    int64_t line = site->line, first = MAX(line - LINES_BEFORE, 1);
    yajl_gen json = request->json;
    yajl_gen_map_open(json);
    json_member(json, "file", CELL_STRING(site->file));
    json_member(json, "line", CELL_INT(line));
    json_member(json, "first_line", CELL_INT(first));
    json_text(json, "lines");
    write_lines(json, text, first, line + LINES_AFTER);
    yajl_gen_map_close(json);
    return 0;
}

const struct route route_source = {"/api/source", ROUTE_QUESTION, answer_source};
