#include "query/coverage.h"

#include "base/map.h"
#include "base/text.h"

#include <inttypes.h>

static void note_running(const struct left_out *left_out, struct table *table) {
    g_autoptr(GString) list = g_string_new(NULL);
    for (int i = 0; i < MIN(left_out->n_running, LEFT_OUT_NAMED); i++) {
        const struct running_process *process = &left_out->running[i];
        g_string_append_printf(list, "%s%s (pid %" PRId64 ", run %" PRId64 ")", i ? ", " : "",
                               process->name, process->pid, process->run);
    }
    if (left_out->n_running > LEFT_OUT_NAMED)
        g_string_append_printf(list, " and %s more",
                               text_count(left_out->n_running - LEFT_OUT_NAMED).text);
    table_note(table, NOTE_LEFT_OUT,
               "Still running, and left out: %s. Ask with --process PID or --run N.", list->str);
    table_set_field(table, "running_left_out", CELL_INT(left_out->n_running));
}

static void note_imports(const struct catalog *catalog, struct table *table) {
    POINTERS_FOR_EACH(const struct process, process, catalog->processes) {
        if (process->run->present != RUN_LONG_PAST || process->since < TRACE_MAX_TIME)
            continue;
        table_note(table, NOTE_DETAIL,
                   "Imported runs have times of their own, so a time counted back leaves them "
                   "out; ask with --run %" PRId64 ".",
                   process->run->id);
        return;
    }
}

void coverage_note(const struct catalog *catalog, struct table *table) {
    const struct left_out *left_out = &catalog->left_out;
    if (left_out->newest_run)
        note_set(table_note(table, NOTE_LEFT_OUT,
                            "The newest run, %" PRId64 ", has no such %s, and is left out.",
                            left_out->newest_run, catalog->filter.process ? "process" : "thread"),
                 "run", left_out->newest_run);
    if (left_out->n_running)
        note_running(left_out, table);
    if (left_out->earlier_match)
        note_set(table_note(table, NOTE_LEFT_OUT,
                            "Run %" PRId64 " matches too, and is left out, as are any before it.",
                            left_out->earlier_match),
                 "run", left_out->earlier_match);
    note_imports(catalog, table);
}
