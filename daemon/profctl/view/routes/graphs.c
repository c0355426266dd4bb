/* /api/flame and /api/histogram: {"graph": what the page draws, "table": a table with its notes}.
 */
#include "base/map.h"
#include "base/text.h"
#include "query/overhead.h"
#include "query/suggestion.h"
#include "query/warnings.h"
#include "report/flame.h"
#include "report/histograms.h"
#include "view/route.h"

/* Writes the graph as one JSON value. @flags has the options that are no filters. */
typedef int graph_writer(struct catalog *catalog, GHashTable *flags, struct table *table,
                         yajl_gen json, struct error *err);

static int answer_graph(struct route_request *request, graph_writer *write, GHashTable *flags,
                        struct error *err) {
    CLEANUP(question_free) struct question *question = question_new(NULL);
    TRY(question_set_options_of(question, "a graph", OPTIONS_OF_EVENTS, request->arguments, err));
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    TRY(catalog_new(&catalog, request->database, &question->filter, err));
    catalog->status.interrupted = route_is_abandoned;
    catalog->status.interrupted_data = request;
    CLEANUP(table_free) struct table *table = table_new(NULL);
    yajl_gen_map_open(request->json);
    json_text(request->json, "graph");
    TRY(write(catalog, flags, table, request->json, err));
    warnings_add(catalog, (struct warning_rules){1 << LOSS_ZONES | 1 << LOSS_OTHER}, table);
    struct suggestion_scope scope = suggestion_scope_of(request->arguments);
    scope.store = request->view->scope.store;
    suggestions_complete(table->notes, &scope);
    json_text(request->json, "table");
    table_write_json(table, request->json);
    yajl_gen_map_close(request->json);
    return catalog_check(catalog, err);
}

static int write_flame(struct catalog *catalog, GHashTable *flags, struct table *table,
                       yajl_gen json, struct error *err) {
    CLEANUP(flame_free) struct flame *flame = NULL;
    struct export_job job = {
        .catalog = catalog, .report = table, .flags = flags, .shows_samples_apart = true};
    TRY(flame_new(&flame, &job, err));
    POINTERS_FOR_EACH(const struct note, note, flame->report->notes)
        table_add_note(table, note);
    if (flame->base_report)
        POINTERS_FOR_EACH(const struct note, note, flame->base_report->notes)
            table_note_at(table, note->severity, note->code, "Base: %s", note->text);
    if (flame->frames->len > 1) {
        flame_to_json(flame, json);
        return 0;
    }
    yajl_gen_null(json);
    if (!flame->is_of_memory)
        warnings_explain_nothing(catalog, table, flame->is_of_samples ? "samples" : "zones",
                                 HOW_TO_RECORD_ZONES);
    return 0;
}

static int answer_flame(struct route_request *request, struct error *err) {
    g_autoptr(GHashTable) flags = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    if (route_take(request, "samples"))
        g_hash_table_insert(flags, "samples", g_strdup("true"));
    if (route_take(request, "blocked"))
        g_hash_table_insert(flags, "blocked", g_strdup("true"));
    const char *memory = route_take(request, "memory");
    if (memory)
        g_hash_table_insert(flags, "heap", g_strdup(memory));
    /* flame_new() would open any other text as a file. */
    if (g_hash_table_contains(request->arguments, "base")) {
        int64_t base;
        TRY(route_take_number(request, "base", 1, INT64_MAX, &base, err));
        g_hash_table_insert(flags, "base", g_strdup(text_integer(base).text));
    }
    return answer_graph(request, write_flame, flags, err);
}

static int write_histogram(struct catalog *catalog, GHashTable *flags, struct table *table,
                           yajl_gen json, struct error *err) {
    (void)flags, (void)err;
    __attribute__((cleanup(histogram_clear))) struct histogram sum = {0};
    histograms_read_picked(catalog, &sum);
    histogram_to_json(&sum, json);
    overhead_note_untraced(catalog, table, true);
    return 0;
}

static int answer_histogram(struct route_request *request, struct error *err) {
    return answer_graph(request, write_histogram, NULL, err);
}

const struct route route_flame = {"/api/flame", ROUTE_QUESTION, answer_flame};
const struct route route_histogram = {"/api/histogram", ROUTE_QUESTION, answer_histogram};
