#include "query/run_admin.h"

#include "base/map.h"
#include "base/text.h"
#include "store/read/counts.h"
#include "store/retention/removal.h"
#include "store/retention/retention.h"
#include "store/write/zone_series.h"

#include <errno.h>
#include <inttypes.h>

static int list_runs(struct database *database, const char *text, GArray *runs, struct error *err) {
    if (strcmp(text, "all") == 0) {
        removal_list_removable_runs(database, runs);
        return 0;
    }
    g_auto(GStrv) words = g_strsplit_set(text, " ,", -1);
    for (char **word = words; *word; word++) {
        gint64 run;
        if (!**word)
            continue;
        if (!g_ascii_string_to_signed(*word, 10, 1, INT64_MAX, &run, NULL))
            return error_suggest(err, error_set(err, -EINVAL, "a run is a number, not '%s'", *word),
                                 "runs");
        if (removal_check_run(database, run) == RUN_IS_MISSING)
            return error_suggest(err, error_set(err, -ENOENT, "there is no run %s", *word), "runs");
        g_array_append_val(runs, run);
    }
    return runs->len ? 0 : error_suggest(err, error_set(err, -EINVAL, "name a run"), "runs");
}

static int check_removable(struct database *database, int64_t run, struct error *err) {
    enum run_removability state = removal_check_run(database, run);
    if (state == RUN_IS_PINNED)
        return error_suggest(err, error_set(err, -EPERM, "run %" PRId64 " is pinned", run),
                             "unpin %" PRId64, run);
    if (state == RUN_IS_RUNNING)
        return error_set(err, -EBUSY, "run %" PRId64 " is still running", run);
    return 0;
}

static void note_pins(struct database *database, GArray *runs, struct table *table) {
    ARRAY_FOR_EACH(const int64_t, run, runs)
        if (removal_has_trimmed_run(database, *run))
            table_note(table, NOTE_TRIMMED, "Retention has taken part of run %" PRId64 " already.",
                       *run);
}

/* Runs @step in a transaction, and returns what that returns. */
static int64_t make_room(struct database *database,
                         int64_t (*step)(struct database *database, GArray *runs), GArray *runs,
                         struct error *err) {
    database_begin_removing(database);
    int64_t count = step(database, runs);
    int result = database_commit(database, err);
    /* On a full disk, try again without a journal. A daemon with a WAL cannot, since it has other
     * connections, but it has reserved room in the WAL. */
    if (result == -ENOSPC && !(database->is_prepared && database->has_checkpointer)) {
        database_begin_without_journal(database);
        count = step(database, runs);
        result = database_commit(database, err);
    }
    return result < 0 ? result : count;
}

static int64_t condemn(struct database *database, GArray *runs) {
    int64_t count = 0;
    ARRAY_FOR_EACH(const int64_t, run, runs)
        count += removal_condemn_run(database, *run);
    zone_series_remove_condemned(database);
    return count;
}

static int64_t tidy(struct database *database, GArray *runs) {
    (void)runs;
    return removal_tidy(database, 0);
}

int run_admin_tidy(struct database *database, struct error *err) {
    return (int)make_room(database, tidy, NULL, err);
}

static int64_t set_pins(struct database *database, GArray *runs, bool pinned) {
    int64_t count = 0;
    ARRAY_FOR_EACH(const int64_t, run, runs)
        count += retention_pin(database, *run, pinned);
    return count;
}

static int64_t pin(struct database *database, GArray *runs) {
    return set_pins(database, runs, true);
}

static int64_t unpin(struct database *database, GArray *runs) {
    return set_pins(database, runs, false);
}

int run_admin_make(struct database *database, const char *verb, const char *text,
                   struct table *table, struct error *err) {
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(int64_t));
    bool removes = strcmp(verb, "rm") == 0, pins = strcmp(verb, "pin") == 0;
    TRY(list_runs(database, text, runs, err));
    ARRAY_FOR_EACH(const int64_t, run, runs)
        TRY(removes ? check_removable(database, *run, err) : 0);
    int64_t count = make_room(database, removes ? condemn : pins ? pin : unpin, runs, err);
    if (count < 0)
        return (int)count;
    const char *done = removes ? "removed" : pins ? "pinned" : "unpinned";
    if (count == 1)
        table_set_title(table, "%s run %" PRId64, done, g_array_index(runs, int64_t, 0));
    else
        table_set_title(table, "%s %s runs", done, text_count(count).text);
    table_set_field(table, "runs", CELL_INT(count));
    int64_t left = strcmp(text, "all") == 0 ? counts_runs(database) : 0;
    if (left)
        table_note(table, NOTE_DETAIL, "Left %s that %s pinned or running.", text_count(left).text,
                   text_plural(left, "is", "are"));
    if (pins)
        note_pins(database, runs, table);
    return database_check(database, err);
}
