#include "queries.h"

#include <stdarg.h>

const char *rows(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *query = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *quoted = g_shell_quote(query);
    yajl_val answer = ask("sql --db run.profd %s", quoted);
    g_autoptr(GString) joined = g_string_new(NULL);
    for (size_t i = 0; i < row_count(answer); i++) {
        yajl_val row = row_at(answer, i);
        for (size_t column = 0; column < row->u.object.len; column++) {
            yajl_val cell = row->u.object.values[column];
            g_string_append(joined, column ? "," : i ? " " : "");
            g_string_append(joined, YAJL_IS_STRING(cell)   ? cell->u.string
                                    : YAJL_IS_NUMBER(cell) ? cell->u.number.r
                                                           : "null");
        }
    }
    return text("%s", joined->str);
}

void assert_clean(void) {
    assert_integer(ask("query --db run.profd"), "lost", 0);
    assert_rows("SELECT * FROM mistake", "");
}
