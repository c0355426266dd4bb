#include "top/pane_data.h"

#include "base/map.h"

#include <inttypes.h>
#include <math.h>

static int keep_rows(struct sink *sink, const struct table *table, bool last) {
    (void)last;
    struct pane_data *pane_data = (struct pane_data *)sink;
    ARRAY_FOR_EACH(const struct cell, given, table->cells) {
        struct cell cell = *given;
        if (cell.type == CELL_TEXT)
            cell.text = g_string_chunk_insert(pane_data->texts, cell.text);
        g_array_append_val(pane_data->cells, cell);
    }
    return 0;
}

struct pane_data *pane_data_new(void) {
    struct pane_data *pane_data = g_new(struct pane_data, 1);
    *pane_data = (struct pane_data){{keep_rows},
                                    table_new(&pane_data->sink),
                                    g_array_new(FALSE, FALSE, sizeof(struct cell)),
                                    g_string_chunk_new(4096)};
    return pane_data;
}

void pane_data_free(struct pane_data *pane_data) {
    if (!pane_data)
        return;
    table_free(pane_data->table);
    g_array_unref(pane_data->cells);
    g_string_chunk_free(pane_data->texts);
    g_free(pane_data);
}

static const struct cell *row_at(const struct pane_data *pane_data, guint row) {
    return &g_array_index(pane_data->cells, struct cell,
                          (size_t)row * pane_data->table->columns->len);
}

struct cell pane_data_cell(const struct pane_data *pane_data, guint row, const char *key) {
    int place = table_find_column(pane_data->table, key);
    return place < 0 ? CELL_NONE : row_at(pane_data, row)[place];
}

static const char *text_at(const struct pane_data *pane_data, guint row, const char *key) {
    struct cell cell = pane_data_cell(pane_data, row, key);
    return cell.type == CELL_TEXT ? cell.text : "";
}

static bool is_tree(const struct pane_data *pane_data) {
    return table_find_column(pane_data->table, "depth") >= 0;
}

static int64_t depth_at(const struct pane_data *pane_data, guint row) {
    return pane_data_cell(pane_data, row, "depth").integer;
}

const char *pane_data_next_column(const struct pane_data *pane_data, const char *key, int step) {
    int count = (int)pane_data->table->columns->len,
        place = table_find_column(pane_data->table, key);
    for (place = (place < 0 && step < 0 ? count : place) + step; place >= 0 && place < count;
         place += step) {
        const struct column *column = table_column(pane_data->table, (size_t)place);
        bool sorts =
            is_tree(pane_data) ? column->unit != UNIT_NONE : !(column->style & STYLE_IF_ANY);
        if (column->title && sorts)
            return g_intern_string(column->key);
    }
    return NULL;
}

static void append_identity(GString *out, const struct pane_data *pane_data, guint row) {
    for (const char *const *key =
             (const char *const[]){"name", "file", "kind", "address", "path", NULL};
         *key; key++)
        g_string_append_printf(out, "%s\n", text_at(pane_data, row, *key));
    for (const char *const *key = (const char *const[]){"line", "pid", "tid", "time_ns", NULL};
         *key; key++)
        g_string_append_printf(out, "%" PRId64 "\n", pane_data_cell(pane_data, row, *key).integer);
}

char *pane_data_identify(const struct pane_data *pane_data, guint row) {
    GString *identity = g_string_new(NULL);
    append_identity(identity, pane_data, row);
    for (int64_t depth = depth_at(pane_data, row); depth > 0 && row-- > 0;) {
        if (depth_at(pane_data, row) >= depth)
            continue;
        append_identity(identity, pane_data, row);
        depth--;
    }
    return g_string_free(identity, FALSE);
}

static bool is_folded(const struct pane_data *pane_data, const struct arrangement *how, guint row) {
    if (!is_tree(pane_data) || g_hash_table_size(how->folded) == 0 ||
        row + 1 >= pane_data->table->rows_added ||
        depth_at(pane_data, row + 1) <= depth_at(pane_data, row))
        return false;
    g_autofree char *path = pane_data_identify(pane_data, row);
    return g_hash_table_contains(how->folded, path);
}

static bool mentions(const struct pane_data *pane_data, guint row, const char *wanted) {
    for (const char *const *key =
             (const char *const[]){"name", "process", "kind", "text", "path", NULL};
         *key; key++) {
        g_autofree char *text = g_utf8_casefold(text_at(pane_data, row, *key), -1);
        if (strstr(text, wanted))
            return true;
    }
    return false;
}

/* In a tree, the callers of a row that passes are kept with it. */
static bool *apply_filter(const struct pane_data *pane_data, const char *filter) {
    g_autofree char *wanted = g_utf8_casefold(filter, -1);
    bool *passes = g_new(bool, (size_t)pane_data->table->rows_added + 1);
    int64_t needs_above = 0;
    for (guint row = (guint)pane_data->table->rows_added; row-- > 0;) {
        passes[row] = !wanted[0] || depth_at(pane_data, row) < needs_above ||
                      mentions(pane_data, row, wanted);
        needs_above = passes[row] ? depth_at(pane_data, row) : needs_above;
    }
    return passes;
}

struct ordering {
    const struct pane_data *pane_data;
    int place;
};

static double number_in(struct cell cell) {
    return cell.type == CELL_REAL   ? cell.real
           : cell.type == CELL_NULL ? -INFINITY
                                    : (double)cell.integer;
}

/* Numbers sort in descending order, and names in ascending order. */
static int compare_cells(struct cell a, struct cell b) {
    if (a.type == CELL_TEXT || b.type == CELL_TEXT)
        return a.type == b.type ? strcmp(a.text, b.text) : (int)b.type - (int)a.type;
    return (number_in(a) < number_in(b)) - (number_in(a) > number_in(b));
}

/* Rows with equal names are ordered by pid, so that they keep their places from one answer to the
 * next. */
static int compare_rows(gconstpointer left, gconstpointer right, void *data) {
    const struct ordering *ordering = data;
    const struct pane_data *pane_data = ordering->pane_data;
    guint a = *(const guint *)left, b = *(const guint *)right;
    struct cell first = row_at(pane_data, a)[ordering->place];
    int order = compare_cells(first, row_at(pane_data, b)[ordering->place]);
    if (order || first.type != CELL_TEXT)
        return order;
    return compare_cells(pane_data_cell(pane_data, b, "pid"), pane_data_cell(pane_data, a, "pid"));
}

/* A "_label" column holds values formatted for people, so sort it by the column that has the raw
 * values. */
static int place_of_values(const struct pane_data *pane_data, const char *key) {
    g_autofree char *plain = key && g_str_has_suffix(key, "_label")
                                 ? g_strndup(key, strlen(key) - strlen("_label"))
                                 : NULL;
    return table_find_column(pane_data->table, plain ? plain : key);
}

GArray *pane_data_arrange(const struct pane_data *pane_data, const struct arrangement *how) {
    GArray *order = g_array_new(FALSE, FALSE, sizeof(guint));
    g_autofree bool *passes = apply_filter(pane_data, how->filter);
    int64_t deepest = INT64_MAX;
    for (guint row = 0; row < pane_data->table->rows_added; row++) {
        if (!passes[row] || depth_at(pane_data, row) > deepest)
            continue;
        deepest = is_folded(pane_data, how, row) ? depth_at(pane_data, row) : INT64_MAX;
        g_array_append_val(order, row);
    }
    if (is_tree(pane_data))
        return order;
    struct ordering ordering = {pane_data, place_of_values(pane_data, how->sort)};
    if (ordering.place >= 0)
        g_array_sort_with_data(order, compare_rows, &ordering);
    for (guint low = 0, high = order->len; how->reversed && low + 1 < high; low++, high--) {
        guint *rows = (guint *)order->data, row = rows[low];
        rows[low] = rows[high - 1];
        rows[high - 1] = row;
    }
    return order;
}

/* The sort column is marked, has the bar, and is never left out. */
static void add_columns(struct table *page, const struct pane_data *pane_data,
                        const struct arrangement *how) {
    ARRAY_FOR_EACH(const struct column, given, pane_data->table->columns) {
        struct column column = *given;
        bool sorted = column.title && g_strcmp0(column.key, how->sort) == 0;
        g_autofree char *marked =
            sorted
                ? g_strconcat(column.title, how->reversed && !is_tree(pane_data) ? "▴" : "▾", NULL)
                : NULL;
        column.style &= ~(unsigned)STYLE_BAR;
        if (sorted) {
            column.title = marked;
            column.style = (column.style & STYLE_KEEP_END) | (column.unit ? STYLE_BAR : 0);
        }
        table_add_columns(page, &column, 1);
    }
}

static void add_row(struct table *page, const struct pane_data *pane_data,
                    const struct arrangement *how, guint row) {
    size_t count = page->columns->len;
    g_autofree struct cell *cells = g_memdup2(row_at(pane_data, row), count * sizeof(*cells));
    int label = table_find_column(pane_data->table, "label");
    g_autofree char *marked = label >= 0 && is_folded(pane_data, how, row)
                                  ? g_strconcat(text_at(pane_data, row, "label"), " [+]", NULL)
                                  : NULL;
    if (marked)
        cells[label] = CELL_STRING(marked);
    table_add_row(page, cells, count);
}

GStrv pane_data_lines(const struct pane_data *pane_data, const struct arrangement *how,
                      const GArray *order, guint first, guint count, int width) {
    g_autofree char *text = NULL;
    size_t length;
    FILE *memory = open_memstream(&text, &length);
    CLEANUP(renderer_free) struct renderer *renderer = NULL;
    if (!memory || renderer_new(&renderer, "table", memory, &(struct error){0}) < 0)
        g_error("out of memory");
    renderer->width = width;
    CLEANUP(table_free) struct table *page = table_new(&renderer->sink);
    add_columns(page, pane_data, how);
    for (guint i = first; i < order->len && i - first < count; i++)
        add_row(page, pane_data, how, g_array_index(order, guint, i));
    /* Add the top row after the wanted ones, so that the bars keep their scale while the rows
     * scroll. */
    if (first > 0)
        add_row(page, pane_data, how, g_array_index(order, guint, 0));
    table_finish(page);
    fclose(memory);
    return g_strsplit(text, "\n", -1);
}
