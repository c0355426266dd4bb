#include "common.h"

void write_json(const char *json) {
    g_autofree char *quoted = g_strdelimit(g_strdup(json), "'", '"');
    cr_assert(g_file_set_contents("trace", quoted, -1, NULL));
}

yajl_val import_trace(void) {
    return row_at(ask("import trace -o run.profd"), 0);
}

yajl_val import_json(const char *json) {
    write_json(json);
    return import_trace();
}

const char *rows_of(const char *query) {
    return run_ok("profctl sql --db run.profd --format csv \"%s\" >rows && tail -n +2 rows", query);
}
