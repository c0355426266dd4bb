/* /api/ask: any question of profctl, or a comparison of two runs, as a table. */
#include "base/text.h"
#include "commands/diff.h"
#include "query/question.h"
#include "view/route.h"

#include <errno.h>

enum { MAX_ROWS = 10000, MAX_ROW_BYTES = 8 << 20 };

/* Keeps the first rows of an answer, and then stops the question. */
struct first_rows {
    struct sink sink;
    struct table *kept;
    size_t bytes;
};

static int keep_rows(struct sink *sink, const struct table *table, bool last) {
    (void)last;
    struct first_rows *first = (struct first_rows *)sink;
    guint n_columns = table->columns->len;
    if (first->kept->columns->len == 0)
        table_add_columns(first->kept, (const struct column *)table->columns->data, n_columns);
    for (size_t row = 0; row < table_rows(table); row++) {
        const struct cell *cells = table_cell(table, row, 0);
        for (const struct cell *cell = cells; cell < cells + n_columns; cell++)
            first->bytes += sizeof(*cell) + (cell->type == CELL_TEXT ? strlen(cell->text) : 0);
        if (first->kept->rows_added == MAX_ROWS || first->bytes > MAX_ROW_BYTES)
            return -E2BIG;
        table_add_row(first->kept, cells, n_columns);
    }
    return 0;
}

static void keep_rest(struct table *kept, const struct table *table) {
    table_set_title(kept, "%s", table->title ? table->title : "");
    ARRAY_FOR_EACH(const struct field, field, table->fields)
        table_set_field(kept, field->key, field->value);
    POINTERS_FOR_EACH(const struct note, note, table->notes)
        table_add_note(kept, note);
    if (table->failure)
        table_note(kept, NOTE_MORE_ROWS,
                   "Only the first %s rows are shown; profctl gives them all.",
                   text_count(kept->rows_added).text);
}

static int compare_runs(struct route_request *request, struct table *table, struct error *err) {
    int64_t base, new;
    TRY(route_take_number(request, "base", 1, INT64_MAX, &base, err));
    TRY(route_take_number(request, "new", 1, INT64_MAX, &new, err));
    struct short_text words[] = {text_integer(base), text_integer(new)};
    struct command_line line = {request->arguments, (char *[]){words[0].text, words[1].text}, 2};
    const struct diff_source source = {request->database->path, NULL, route_is_abandoned, request};
    return diff_compare(&line, &source, 0, table, err);
}

static int ask(struct route_request *request, const char *name, struct table *table,
               struct error *err) {
    const struct question_kind *kind = question_kind_named(name);
    if (!kind)
        return error_set(err, -EINVAL, "there is no question '%s'", name);
    CLEANUP(question_free) struct question *question = question_new(kind);
    TRY(question_set_options(question, request->arguments, err));
    return question_answer(question, request->database, table, route_is_abandoned, request, err);
}

static int answer_ask(struct route_request *request, struct error *err) {
    const char *name = route_take(request, "question");
    if (!name)
        return error_set(err, -EINVAL, "the request names no question");
    CLEANUP(table_free) struct table *kept = table_new(NULL);
    struct first_rows first = {{keep_rows}, kept};
    CLEANUP(table_free) struct table *table = table_new(&first.sink);
    int result = strcmp(name, "diff") == 0 ? compare_runs(request, table, err)
                                           : ask(request, name, table, err);
    if (result < 0 && !table->failure)
        return result;
    table_finish(table);
    struct suggestion_scope scope = suggestion_scope_of(request->arguments);
    scope.store = request->view->scope.store;
    suggestions_complete(table->notes, &scope);
    keep_rest(kept, table);
    table_write_json(kept, request->json);
    return 0;
}

const struct route route_ask = {"/api/ask", ROUTE_QUESTION, answer_ask};
