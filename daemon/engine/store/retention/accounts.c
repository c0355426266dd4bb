#include "store/retention/accounts.h"

enum { PROCESSES_A_STEP = 16 };

/* A process has a row in `charge` once it has been measured; triggers ignore the other processes. A
 * row of `account` is the sum of one uid's charges. `queue` lists the windows by uid, in the order
 * in which retention deletes them, because the store has no such index. */
static const char tables[] =
    "CREATE TEMP TABLE charge (process INTEGER PRIMARY KEY, uid INTEGER NOT NULL, importing,"
    "  pinned DEFAULT 0, running DEFAULT 0, empty_since, last_site DEFAULT 0, run_name DEFAULT 0,"
    "  names DEFAULT 0, events DEFAULT 0, unsummarised DEFAULT 0, rest DEFAULT 0,"
    "  crashes DEFAULT 0, misses DEFAULT 0, outlines DEFAULT 0);"
    "CREATE INDEX temp.charge_empty ON charge (uid, pinned, empty_since)"
    "  WHERE empty_since IS NOT NULL;"
    "CREATE INDEX temp.charge_importing ON charge (process) WHERE importing;"
    "CREATE TEMP TABLE account (uid INTEGER PRIMARY KEY, processes DEFAULT 0, pinned DEFAULT 0,"
    "  unpinned DEFAULT 0, events DEFAULT 0, crashes DEFAULT 0, misses DEFAULT 0,"
    "  running DEFAULT 0, running_names DEFAULT 0, unsummarised DEFAULT 0,"
    "  pinned_running_names DEFAULT 0, pinned_unsummarised DEFAULT 0, outlines DEFAULT 0);"
    "CREATE TEMP TABLE queue (uid INTEGER, held INTEGER, stage INTEGER, level INTEGER,"
    "  stored_unix_ns INTEGER, id INTEGER, process INTEGER,"
    "  PRIMARY KEY (uid, held, stage, level, stored_unix_ns, id)) WITHOUT ROWID;"
    /* Every process up to this one has been measured, and every outline up to this rowid. */
    "CREATE TEMP TABLE measured (process, data_version, outline);"
    "INSERT INTO measured SELECT 0, 0, ifnull(max(rowid), 0) FROM outline;";

/* In the SQL below, @ stands for a row: `new`, `old` or a table. */

#define BYTES_OF(text) "length(CAST(" text " AS BLOB))"
#define WITH_OVERFLOW(bytes)                                                                       \
    "(" bytes " + iif(" bytes                                                                      \
    " > " G_STRINGIFY(ACCOUNT_LONG_ROW_BYTES) ", " G_STRINGIFY(ACCOUNT_PAGE_BYTES) ", 0))"
#define SITE_BYTES                                                                                 \
    WITH_OVERFLOW(BYTES_OF("@.name || @.function || @.file || @.category || @.unit"))              \
    " + " G_STRINGIFY(ACCOUNT_SITE_BYTES)
#define TRACK_BYTES(name) "36 + " WITH_OVERFLOW(BYTES_OF(name))
#define CHARGE_BYTES "(@.names + @.events + @.unsummarised + @.outlines + @.rest)"
/* A smaller outline counts as part of its window's summary. */
#define CAN_SHRINK(data) "(length(" data ") >= 512)"

/* A column of sums, and what one row adds to it. */
struct term {
    const char *column, *amount;
};

/* The constants in these tables allow for a row's other columns, and for its entries in indexes. */
static const struct charged_table {
    const char *name;
    const char *changing; /* the columns whose change alters the terms, or NULL */
    struct term terms[5];
    bool is_charged_by_writer; /* for its new and changed rows */
} charged_tables[] = {
    {"window",
     "bytes, held, tallies, tree, snapshot",
     {{"events", "@.bytes"},
      {"crashes", "@.bytes * (@.held = 1)"},
      {"misses", "@.bytes * (@.held = 2)"},
      {"rest", "200 + length(@.tallies) + length(@.tree) + ifnull(length(@.snapshot), 0)"}}},
    {"outline",
     NULL,
     {{"outlines", "length(@.data) * " CAN_SHRINK("@.data")},
      {"rest", "48 + length(@.data) * (NOT " CAN_SHRINK("@.data") ")"}}},
    {"slice_outline",
     NULL,
     {{"rest", "120 + ifnull(length(@.state), 0) + ifnull(length(@.tracks), 0)"
               " + ifnull(length(@.boxes), 0) + ifnull(length(@.plotted), 0)"}}},
    {"sample_frame", NULL, {{"names", "32 + length(@.data)"}}},
    {"stack", NULL, {{"names", "32 + length(@.data)"}}},
    {"track", NULL, {{"rest", TRACK_BYTES("@.name")}}, true},
    {"loss", NULL, {{"rest", "56"}}},
    {"mistake", NULL, {{"rest", "20"}}},
    {"gap", NULL, {{"rest", "32"}}},
    {"cost", NULL, {{"rest", "24"}}},
    {"miss", NULL, {{"rest", "100"}}},
    {"progress",
     "snapshot, reader",
     {{"rest", "16 + ifnull(length(@.snapshot), 0) + ifnull(length(@.reader), 0)"}}},
};

static const struct term account_terms[] = {
    {"processes", "1"},
    {"pinned", CHARGE_BYTES " * @.pinned"},
    {"unpinned", CHARGE_BYTES " * (NOT @.pinned)"},
    {"events", "(@.events + @.unsummarised) * (NOT @.pinned)"},
    {"crashes", "@.crashes * (NOT @.pinned)"},
    {"misses", "@.misses * (NOT @.pinned)"},
    {"running", CHARGE_BYTES " * (@.running AND NOT @.pinned)"},
    {"running_names", "@.names * (@.running AND NOT @.pinned)"},
    {"unsummarised", "@.unsummarised * (@.running AND NOT @.pinned)"},
    {"pinned_running_names", "@.names * (@.running AND @.pinned)"},
    {"pinned_unsummarised", "@.unsummarised * (@.running AND @.pinned)"},
    {"outlines", "@.outlines * (NOT @.pinned)"},
    {0},
};

static void add_for_row(GString *sql, const char *text, const char *row) {
    for (; *text; text++)
        *text == '@' ? g_string_append(sql, row) : g_string_append_c(sql, *text);
}

/* Writes an UPDATE of the table @sums that adds the @terms of the row @plus, and subtracts those of
 * the row @minus. Either row may be NULL. */
static void add_update(GString *sql, const char *sums, const char *key, const struct term *terms,
                       const char *plus, const char *minus) {
    g_string_append_printf(sql, "UPDATE %s SET ", sums);
    for (const struct term *term = terms; term->column; term++) {
        g_string_append_printf(sql, "%s%s = %s + (", term == terms ? "" : ", ", term->column,
                               term->column);
        add_for_row(sql, plus ? term->amount : "0", plus);
        g_string_append(sql, ") - (");
        add_for_row(sql, minus ? term->amount : "0", minus);
        g_string_append_c(sql, ')');
    }
    g_string_append_printf(sql, " WHERE %s = %s.%s;", key, plus ? plus : minus, key);
}

/* The rest of the trigger's body, and its END, are the caller's to add. */
static void G_GNUC_PRINTF(3, 4)
    begin_trigger(GString *sql, const char *table, const char *event, ...) {
    /* The trigger's offset in the script makes its name unique. */
    g_string_append_printf(sql, "CREATE TEMP TRIGGER %s_%zu ", table, sql->len);
    va_list arguments;
    va_start(arguments, event);
    g_string_append_vprintf(sql, event, arguments);
    va_end(arguments);
    g_string_append_printf(sql, " ON %s BEGIN ", table);
}

static void add_table_triggers(GString *sql, const struct charged_table *table) {
    if (!table->is_charged_by_writer) {
        begin_trigger(sql, table->name, "AFTER INSERT");
        add_update(sql, "charge", "process", table->terms, "new", NULL);
        g_string_append(sql, "END;");
    }
    if (table->changing) {
        begin_trigger(sql, table->name, "AFTER UPDATE OF %s", table->changing);
        add_update(sql, "charge", "process", table->terms, "new", "old");
        g_string_append(sql, "END;");
    }
    begin_trigger(sql, table->name, "AFTER UPDATE OF process");
    add_update(sql, "charge", "process", table->terms, NULL, "old");
    add_update(sql, "charge", "process", table->terms, "new", NULL);
    g_string_append(sql, "END;");
    begin_trigger(sql, table->name, "AFTER DELETE");
    add_update(sql, "charge", "process", table->terms, NULL, "old");
    g_string_append(sql, "END;");
}

#define QUEUE_KEY "@.held, iif(@.leaf, @.kept, 0), iif(@.leaf, 0, @.level), @.stored_unix_ns, @.id"
#define IS_QUEUED "iif(@.leaf, @.kept > 0, @.kept = 1)"
#define ENQUEUE                                                                                    \
    "INSERT INTO queue SELECT uid, " QUEUE_KEY ", process FROM charge"                             \
    " WHERE process = @.process AND " IS_QUEUED ";"
#define DEQUEUE                                                                                    \
    "DELETE FROM queue WHERE (uid, held, stage, level, stored_unix_ns, id) ="                      \
    " ((SELECT uid FROM charge WHERE process = @.process), " QUEUE_KEY ");"

/* The entries of outlines `o` whose windows are `w`, to be followed by a condition. In place of a
 * level they have the number of octal digits in their size, so that the largest come first. */
#define OUTLINE_ENTRIES(columns)                                                                   \
    "SELECT uid, w.held, 3, -length(printf('%o', length(o.data))), w.stored_unix_ns, w.id" columns \
    " FROM window w CROSS JOIN outline o ON o.process = w.process AND o.id = w.id"                 \
    " CROSS JOIN charge c ON c.process = w.process WHERE w.kept = 1 AND " CAN_SHRINK(              \
        "o.data") " AND "
#define ENQUEUE_OUTLINES "INSERT OR IGNORE INTO queue " OUTLINE_ENTRIES(", w.process")
#define DEQUEUE_OUTLINE                                                                            \
    "DELETE FROM queue WHERE (uid, held, stage, level, stored_unix_ns, id) ="                      \
    " (" OUTLINE_ENTRIES("") "w.id = old.id);"

static void add_outline_triggers(GString *sql) {
    begin_trigger(sql, "outline", "AFTER INSERT");
    g_string_append(sql, ENQUEUE_OUTLINES
                    "w.id = new.id;"
                    "UPDATE measured SET outline = new.rowid WHERE outline >= new.rowid - 1; END;");
    begin_trigger(sql, "outline", "BEFORE DELETE");
    g_string_append(sql, DEQUEUE_OUTLINE "END;");
    begin_trigger(sql, "window", "BEFORE UPDATE OF held, kept, stored_unix_ns");
    g_string_append(sql, DEQUEUE_OUTLINE "END;");
    begin_trigger(sql, "window", "AFTER UPDATE OF held, kept, stored_unix_ns");
    g_string_append(sql, ENQUEUE_OUTLINES "w.id = new.id; END;");
}

static void add_queue_triggers(GString *sql) {
    begin_trigger(sql, "window", "AFTER INSERT");
    add_for_row(sql, ENQUEUE "END;", "new");
    begin_trigger(sql, "window", "AFTER DELETE");
    add_for_row(sql, DEQUEUE "END;", "old");
    begin_trigger(sql, "window", "AFTER UPDATE OF held, kept, leaf, level, stored_unix_ns");
    add_for_row(sql, DEQUEUE, "old");
    add_for_row(sql, ENQUEUE "END;", "new");
}

/* These two must be followed by a condition on the charge. A run's name is charged to its first
 * process. */
#define COPY_STATE                                                                                 \
    "UPDATE charge SET (pinned, running, empty_since) = (SELECT ifnull(r.pinned, 0),"              \
    " state = '" PROCESS_RUNNING "', iif(windows = 0 AND state != '" PROCESS_RUNNING "',"          \
    " r.start_unix_ns + p.end_ns - r.start_ns, NULL)"                                              \
    " FROM process p LEFT JOIN run r ON r.id = p.run WHERE p.id = charge.process) WHERE "
#define RUN_NAME_BYTES "ifnull((SELECT " BYTES_OF("name") " FROM run WHERE id = @), 0)"
#define CHARGE_RUN_NAME                                                                            \
    "UPDATE charge SET rest = rest - run_name + " RUN_NAME_BYTES ", run_name = " RUN_NAME_BYTES    \
    " WHERE process = (SELECT min(id) FROM process WHERE run = @)"

/* A program may have millions of sites, so they are charged once for each batch, not by a trigger
 * for each. */
static void add_charge_of_batch(GString *sql, const char *process) {
    add_for_row(sql,
                "UPDATE charge SET unsummarised ="
                " (SELECT unsummarised_bytes FROM process WHERE id = charge.process),"
                " (names, last_site) = (SELECT names + ifnull(sum(" SITE_BYTES "), 0),"
                " ifnull(max(id), last_site) FROM site"
                " WHERE process = charge.process AND id > last_site)",
                "site");
    g_string_append_printf(sql, " WHERE process = %s;", process);
}

static void add_process_triggers(GString *sql) {
    begin_trigger(sql, "process", "AFTER INSERT");
    g_string_append(sql, "INSERT INTO charge (process, uid, importing)"
                         " VALUES (new.id, ifnull(new.uid, -1), new.run = 0);"
                         "UPDATE measured SET process = new.id WHERE process = new.id - 1; END;");
    begin_trigger(sql, "process", "AFTER DELETE");
    g_string_append(sql, "DELETE FROM charge WHERE process = old.id; END;");
    begin_trigger(sql, "process", "AFTER UPDATE OF unsummarised_bytes");
    add_charge_of_batch(sql, "new.id");
    g_string_append(sql, "END;");
    begin_trigger(sql, "process", "AFTER UPDATE OF state, windows, run");
    g_string_append(sql, COPY_STATE "process = new.id AND (old.state, old.windows = 0, old.run) !="
                                    " (new.state, new.windows = 0, new.run); END;");
    begin_trigger(sql, "run", "AFTER UPDATE OF pinned");
    g_string_append(sql, COPY_STATE "process IN (SELECT id FROM process WHERE run = new.id); END;");
    begin_trigger(sql, "run", "AFTER UPDATE OF name");
    add_for_row(sql, CHARGE_RUN_NAME "; END;", "new.id");
    begin_trigger(sql, "site", "AFTER UPDATE");
    add_update(sql, "charge", "process", (const struct term[]){{"names", SITE_BYTES}, {0}}, "new",
               "old");
    g_string_append(sql, "END;");
}

/* Inserting a charge measures its process. */
static void add_measurement(GString *sql) {
    g_string_append(sql, COPY_STATE "process = new.process;");
    /* The command counts twice, because the run's row has it too. */
    g_string_append(sql, "UPDATE charge SET rest = (SELECT 300 + ");
    g_string_append(sql, BYTES_OF("name || command || command || labels"));
    g_string_append(sql, " FROM process WHERE id = new.process) WHERE process = new.process;");
    add_for_row(sql, CHARGE_RUN_NAME " AND process = new.process;",
                "(SELECT run FROM process WHERE id = new.process)");
    add_charge_of_batch(sql, "new.process");
    for (size_t i = 0; i < G_N_ELEMENTS(charged_tables); i++)
        for (const struct term *term = charged_tables[i].terms; term->column; term++) {
            g_string_append_printf(sql, "UPDATE charge SET %s = %s + (SELECT ifnull(sum(",
                                   term->column, term->column);
            add_for_row(sql, term->amount, "t");
            g_string_append_printf(sql,
                                   "), 0) FROM %s t WHERE t.process = new.process)"
                                   " WHERE process = new.process;",
                                   charged_tables[i].name);
        }
    add_for_row(sql,
                "INSERT INTO queue SELECT new.uid, " QUEUE_KEY ", new.process FROM window w"
                " WHERE w.process = new.process AND " IS_QUEUED ";",
                "w");
    g_string_append(sql, ENQUEUE_OUTLINES "w.process = new.process;");
}

static void add_charge_triggers(GString *sql) {
    begin_trigger(sql, "charge", "AFTER INSERT");
    g_string_append(sql, "INSERT OR IGNORE INTO account (uid) VALUES (new.uid);");
    add_update(sql, "account", "uid", account_terms, "new", NULL);
    add_measurement(sql);
    g_string_append(sql, "END;");
    begin_trigger(sql, "charge", "AFTER UPDATE");
    add_update(sql, "account", "uid", account_terms, "new", "old");
    g_string_append(sql, "END;");
    begin_trigger(sql, "charge", "AFTER DELETE");
    add_update(sql, "account", "uid", account_terms, NULL, "old");
    g_string_append(sql, "DELETE FROM account WHERE uid = old.uid AND processes = 0; END;");
}

/* Followed by a condition on the process. */
#define MEASURE                                                                                    \
    "INSERT INTO charge (process, uid, importing) SELECT id, ifnull(uid, -1), run = 0"             \
    " FROM process WHERE NOT EXISTS (SELECT 1 FROM charge WHERE process = id) AND "

bool accounts_are_open(struct database *database) {
    return EXECUTE(database, "SELECT 1 FROM temp.sqlite_master WHERE name = 'charge' LIMIT 1");
}

void accounts_open(struct database *database) {
    if (accounts_are_open(database) || database->failure)
        return;
    g_autoptr(GString) sql = g_string_new(tables);
    for (size_t i = 0; i < G_N_ELEMENTS(charged_tables); i++)
        add_table_triggers(sql, &charged_tables[i]);
    add_queue_triggers(sql);
    add_outline_triggers(sql);
    add_process_triggers(sql);
    add_charge_triggers(sql);
    g_string_append(sql, MEASURE "state = '" PROCESS_RUNNING "'");
    /* In memory, so that they need no folder, and work on a full disk. */
    sqlite3_exec(database->handle, "PRAGMA temp_store = MEMORY", NULL, NULL, NULL);
    EXECUTE(database, "SAVEPOINT accounts");
    if (sqlite3_exec(database->handle, sql->str, NULL, NULL, NULL) != SQLITE_OK) {
        database_fail(database);
        sqlite3_exec(database->handle, "ROLLBACK TO accounts", NULL, NULL, NULL);
    }
    sqlite3_exec(database->handle, "RELEASE accounts", NULL, NULL, NULL);
}

int64_t accounts_track_bytes(struct database *database, int64_t process, uint32_t track) {
    return EXECUTE(database,
                   "SELECT " TRACK_BYTES("name") " FROM track WHERE process = ? AND id = ?",
                   INTEGER(process), INTEGER(track));
}

void accounts_charge_tracks(struct database *database, int64_t process, int64_t bytes) {
    EXECUTE(database, "UPDATE charge SET rest = rest + ? WHERE process = ?", INTEGER(bytes),
            INTEGER(process));
}

static bool has_unmeasured(struct database *database) {
    return EXECUTE(database, "SELECT (SELECT max(id) FROM process) > process FROM measured");
}

static bool has_finished_import(struct database *database) {
    return EXECUTE(database, "SELECT (SELECT run FROM process WHERE id = charge.process) IS NOT 0"
                             " FROM charge WHERE importing LIMIT 1");
}

bool accounts_are_behind(struct database *database) {
    return has_unmeasured(database) || has_finished_import(database);
}

static void measure_imports(struct database *database) {
    int64_t first = EXECUTE(database, "SELECT process FROM charge WHERE importing LIMIT 1");
    if (!first)
        return;
    EXECUTE(database, "DELETE FROM queue WHERE uid IN (SELECT uid FROM charge WHERE importing)"
                      " AND process IN (SELECT process FROM charge WHERE importing)");
    EXECUTE(database, "DELETE FROM charge WHERE importing");
    EXECUTE(database, MEASURE "id BETWEEN ? AND (SELECT process FROM measured)", INTEGER(first));
}

void accounts_measure_imports(struct database *database) {
    int64_t version = EXECUTE(database, "PRAGMA data_version");
    if (EXECUTE(database,
                "UPDATE measured SET data_version = ?1 WHERE data_version != ?1"
                " RETURNING 1",
                INTEGER(version))) {
        /* A viewer may have added the outlines that a process lacked. */
        EXECUTE(database,
                "UPDATE charge SET importing = 1 WHERE process IN (SELECT process"
                " FROM outline NOT INDEXED WHERE rowid > (SELECT outline FROM measured))");
        EXECUTE(database,
                "UPDATE measured SET outline = (SELECT ifnull(max(rowid), 0) FROM outline)");
        measure_imports(database);
    }
}

bool accounts_catch_up(struct database *database) {
    if (has_finished_import(database)) {
        measure_imports(database);
        return true;
    }
    int64_t last = EXECUTE(database,
                           "SELECT max(id) FROM (SELECT id FROM process"
                           " WHERE id > (SELECT process FROM measured) ORDER BY id LIMIT ?)",
                           INTEGER(PROCESSES_A_STEP));
    if (!last)
        return false;
    EXECUTE(database, MEASURE "id > (SELECT process FROM measured) AND id <= ?", INTEGER(last));
    EXECUTE(database, "UPDATE measured SET process = ?", INTEGER(last));
    return true;
}

GArray *accounts_list(struct database *database) {
    GArray *accounts = g_array_new(FALSE, FALSE, sizeof(struct account));
    QUERY(rows, database,
          "SELECT uid, pinned, unpinned, events, crashes, misses, running, running_names,"
          " unsummarised, pinned_running_names, pinned_unsummarised, outlines"
          " FROM account ORDER BY unpinned DESC");
    while (rows_next(&rows)) {
        struct account account = {
            rows_integer(&rows, 0), rows_integer(&rows, 1),  rows_integer(&rows, 2),
            rows_integer(&rows, 3), rows_integer(&rows, 4),  rows_integer(&rows, 5),
            rows_integer(&rows, 6), rows_integer(&rows, 7),  rows_integer(&rows, 8),
            rows_integer(&rows, 9), rows_integer(&rows, 10), rows_integer(&rows, 11)};
        g_array_append_val(accounts, account);
    }
    return accounts;
}

int64_t accounts_resume(struct database *database, int64_t process) {
    EXECUTE(database, MEASURE "id = ?", INTEGER(process));
    return EXECUTE(database, "UPDATE charge SET running = 1 WHERE process = ? RETURNING names",
                   INTEGER(process));
}

/* Measures everything again. Needed when the accounts refer to a row that another connection has
 * deleted or changed. */
static void start_over(struct database *database) {
    EXECUTE(database, "DELETE FROM queue");
    EXECUTE(database, "DELETE FROM charge");
    EXECUTE(database, "UPDATE measured SET process = 0");
    while (accounts_catch_up(database))
        continue;
}

struct aged accounts_oldest_window(struct database *database, int64_t uid, enum held held,
                                   enum window_stage stage) {
    for (;; start_over(database)) {
        QUERY(row, database,
              "SELECT id, stored_unix_ns, EXISTS (SELECT 1 FROM window w WHERE w.id = q.id AND"
              " (w.process, w.held) = (q.process, q.held) AND iif(stage = 3, kept = 1 AND EXISTS"
              " (SELECT 1 FROM outline o WHERE o.process = w.process AND o.id = w.id),"
              " iif(leaf, kept, 0) = stage)) FROM queue q"
              " WHERE uid = ? AND held = ? AND stage = ? ORDER BY level, stored_unix_ns LIMIT 1",
              INTEGER(uid), INTEGER(held), INTEGER(stage));
        if (!rows_next(&row))
            return (struct aged){0};
        if (rows_integer(&row, 2))
            return (struct aged){rows_integer(&row, 0), rows_integer(&row, 1)};
    }
}

struct aged accounts_oldest_empty_process(struct database *database, int64_t uid, bool pinned) {
    for (;; start_over(database)) {
        QUERY(row, database,
              "SELECT process, empty_since, process IN (SELECT id FROM process) FROM charge"
              " WHERE uid = ? AND pinned = ? AND empty_since IS NOT NULL"
              " ORDER BY empty_since LIMIT 1",
              INTEGER(uid), INTEGER(pinned));
        if (!rows_next(&row))
            return (struct aged){0};
        if (rows_integer(&row, 2))
            return (struct aged){rows_integer(&row, 0), rows_integer(&row, 1)};
    }
}

int64_t accounts_largest_running_process(struct database *database, int64_t uid, bool pinned) {
    return EXECUTE(database,
                   "SELECT id FROM process p CROSS JOIN charge c ON c.process = id"
                   " WHERE state = '" PROCESS_RUNNING "' AND arena IS NOT NULL AND c.uid = ?"
                   " AND pinned = ? ORDER BY names + rest DESC LIMIT 1",
                   INTEGER(uid), INTEGER(pinned));
}
