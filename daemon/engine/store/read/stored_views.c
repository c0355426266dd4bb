#include "store/read/stored_views.h"

#include "base/map.h"
#include "store/db/schema.h"
#include "store/read/untraced.h"
#include "store/write/windows.h"

const char *const stored_view_names[] = {"runs",        "processes", "threads",  "sites",
                                         "zone_totals", "losses",    "untraced", NULL};

/* A file of an earlier format lacks the added views, and has temporary stand-ins for them. */
static void add_narrowed_view(GString *script, const char *view) {
    g_autofree char *source = g_strconcat("main.", view, NULL);
    for (const struct schema_addition *added = schema_additions; added->name; added++)
        if (g_str_equal(added->name, view)) {
            g_free(source);
            source = g_strdup_printf("(%s)", added->definition + strlen("AS "));
        }
    g_string_append_printf(script,
                           "DROP VIEW IF EXISTS temp.%s;"
                           "CREATE TEMP VIEW %s AS SELECT * FROM %s WHERE process_key IN picked;",
                           view, view, source);
}

void stored_views_narrow(struct catalog *catalog) {
    g_autoptr(GString) script =
        g_string_new("CREATE TEMP TABLE picked (id INTEGER PRIMARY KEY); BEGIN;");
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        g_string_append_printf(script, "INSERT INTO picked VALUES (%lld);", (long long)process->id);
    for (const char *const *view = stored_view_names + 1; *view; view++)
        add_narrowed_view(script, *view);
    g_string_append(script, "COMMIT");
    database_run_script(catalog->database, script->str);
}

/* Start from the stored totals, which still include what retention has deleted. */
static struct summary *copy_stored_totals(struct process *process) {
    struct database *database = process->catalog->database;
    EXECUTE(database, "INSERT INTO temp.total SELECT * FROM main.total WHERE process = ?",
            INTEGER(process->id));
    return totals_read_ended_after(
        process, EXECUTE(database, "SELECT summarised_chunk FROM process WHERE id = ?",
                         INTEGER(process->id)));
}

static void drop_unpicked_sites(struct process *process) {
    struct database *database = process->catalog->database;
    QUERY(sites, database, "SELECT site FROM temp.total WHERE process = ?", INTEGER(process->id));
    while (rows_next(&sites))
        if (!process_picks_site(process, (uint32_t)rows_integer(&sites, 0)))
            EXECUTE(database, "DELETE FROM temp.total WHERE process = ? AND site = ?",
                    INTEGER(process->id), INTEGER(rows_integer(&sites, 0)));
}

void stored_views_count_totals(struct catalog *catalog,
                               void (*on_read)(const struct process *process,
                                               const struct totals *totals, void *data),
                               void *data) {
    struct database *database = catalog->database;
    const struct filter *filter = &catalog->filter;
    /* This temporary table hides the stored one, so windows_add_totals() writes to it too. */
    database_run_script(
        database, "CREATE TEMP TABLE total AS SELECT * FROM main.total LIMIT 0;"
                  "CREATE UNIQUE INDEX temp.total_by_site ON total (process, site);"
                  "CREATE TEMP TABLE dropped (process INTEGER, site INTEGER);"
                  "DROP VIEW temp.zone_totals; CREATE TEMP VIEW zone_totals AS " SELECT_ZONE_TOTALS(
                      "(process, site) IN temp.dropped"));
    if (database->failure)
        return;
    database_begin_reading(database);
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        CLEANUP(summary_free) struct summary *summary = NULL;
        if (filter->thread || filter->since.set || filter->until.set || filter->miss ||
            filter->where) {
            struct totals totals = totals_read(process, 0);
            on_read(process, &totals, data);
            summary = totals.summary;
        } else {
            summary = copy_stored_totals(process);
        }
        windows_add_totals(database, process->id, summary);
        MAP_FOR_EACH(const struct gap, gap, process->gaps)
            if (gap->cause == UNTRACED_BY_BUDGET)
                EXECUTE(database, "INSERT INTO temp.dropped VALUES (?, ?)", INTEGER(process->id),
                        INTEGER(gap->site));
        if (filter->name || filter->category)
            drop_unpicked_sites(process);
    }
    database_end_reading(database);
}
