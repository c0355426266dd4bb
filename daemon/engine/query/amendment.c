#include "query/amendment.h"

#include "base/map.h"
#include "base/text.h"
#include "store/removal.h"
#include "store/retention.h"
#include "store/schema.h"

#include <errno.h>
#include <inttypes.h>

#define RUNNING_RUNS "(SELECT run FROM process WHERE state = '" PROCESS_RUNNING "')"

static int list_runs(struct database *database, const char *text, GArray *runs, struct error *err) {
    if (strcmp(text, "all") == 0) {
        QUERY(rows, database, "SELECT id FROM run WHERE NOT pinned AND id NOT IN " RUNNING_RUNS);
        while (rows_next(&rows))
            g_array_append_vals(runs, &(int64_t){rows_integer(&rows, 0)}, 1);
        return 0;
    }
    g_auto(GStrv) words = g_strsplit_set(text, " ,", -1);
    for (char **word = words; *word; word++) {
        gint64 run;
        if (!**word)
            continue;
        if (!g_ascii_string_to_signed(*word, 10, 1, INT64_MAX, &run, NULL))
            return error_set(err, -EINVAL, "a run is a number from `profctl runs`, not '%s'",
                             *word);
        if (!EXECUTE(database, "SELECT 1 FROM run WHERE id = ?", INTEGER(run)))
            return error_set(err, -ENOENT, "there is no run %s; `profctl runs` lists them", *word);
        g_array_append_val(runs, run);
    }
    return runs->len ? 0 : error_set(err, -EINVAL, "name a run; `profctl runs` lists them");
}

static int check_removable(struct database *database, int64_t run, struct error *err) {
    if (EXECUTE(database, "SELECT pinned FROM run WHERE id = ?", INTEGER(run)))
        return error_set(err, -EPERM,
                         "run %" PRId64 " is pinned; `profctl unpin %" PRId64 "` first", run, run);
    if (EXECUTE(database, "SELECT ? IN " RUNNING_RUNS, INTEGER(run)))
        return error_set(err, -EBUSY, "run %" PRId64 " is still running", run);
    return 0;
}

static void note_pins(struct database *database, GArray *runs, struct table *table) {
    ARRAY_FOR_EACH(const int64_t, run, runs)
        if (EXECUTE(database,
                    "SELECT forgotten_ns OR EXISTS (SELECT 1 FROM process p JOIN window"
                    " ON process = p.id WHERE p.run = run.id AND leaf AND kept < 2)"
                    " FROM run WHERE id = ?",
                    INTEGER(*run)))
            table_note(table, "Retention has taken part of run %" PRId64 " already.", *run);
}

int amendment_make(struct database *database, const char *verb, const char *text,
                   struct table *table, struct error *err) {
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(int64_t));
    bool removes = strcmp(verb, "rm") == 0, pins = strcmp(verb, "pin") == 0;
    TRY(list_runs(database, text, runs, err));
    ARRAY_FOR_EACH(const int64_t, run, runs)
        TRY(removes ? check_removable(database, *run, err) : 0);
    database_begin_writing(database);
    int64_t count = 0;
    ARRAY_FOR_EACH(const int64_t, run, runs)
        count +=
            removes ? removal_condemn_run(database, *run) : retention_pin(database, *run, pins);
    TRY(database_commit(database, err));
    const char *done = removes ? "removed" : pins ? "pinned" : "unpinned";
    if (count == 1)
        table_set_title(table, "%s run %" PRId64, done, g_array_index(runs, int64_t, 0));
    else
        table_set_title(table, "%s %s runs", done, text_count(count).text);
    table_set_field(table, "runs", CELL_INT(count));
    int64_t left = strcmp(text, "all") == 0 ? EXECUTE(database, "SELECT count(*) FROM run") : 0;
    if (left)
        table_note(table, "Left %s that %s pinned or running.", text_count(left).text,
                   text_plural(left, "is", "are"));
    if (pins)
        note_pins(database, runs, table);
    return database_check(database, err);
}
