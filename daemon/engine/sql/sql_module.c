/* SQLite's virtual table methods, the same for every view. */
#include "sql/sql_views.h"

#include "base/map.h"
#include "store/read/context_switches.h"
#include "store/read/sample_cursor.h"

#include <inttypes.h>

struct module_data {
    const struct view *view;
    struct catalog *scope;
};

struct virtual_table {
    sqlite3_vtab base;
    sqlite3 *handle;
    struct module_data data;
};

struct virtual_cursor {
    sqlite3_vtab_cursor base;
    const struct view *view;
    struct database *database;
    struct catalog *catalog;
    char *thread; /* the filter's, if a condition gave it */
    struct view_scan scan;
};

/* A plan is a string with one of these letters for each condition that can skip chunks. SQLite
 * still tests the conditions on every row, so a scan may give extra rows, but must not miss any. */
enum {
    PLAN_RUN = 'r',
    PLAN_PID = 'p',
    PLAN_PROCESS = 'P',
    PLAN_TID = 't',
    PLAN_FROM = '>',
    PLAN_TO = '<',
    PLAN_AT = '='
};

static int table_connect(sqlite3 *handle, void *data, int argc, const char *const *argv,
                         sqlite3_vtab **out, char **message) {
    (void)argc, (void)argv, (void)message;
    const struct module_data *module = data;
    g_autofree char *declaration =
        g_strdup_printf("CREATE TABLE x(" VIEW_COMMON_COLUMNS ", %s, " VIEW_TRAILING_COLUMNS ")",
                        module->view->own_columns);
    int result = sqlite3_declare_vtab(handle, declaration);
    if (result != SQLITE_OK)
        return result;
    sqlite3_vtab_config(handle, SQLITE_VTAB_INNOCUOUS);
    struct virtual_table *table = g_new(struct virtual_table, 1);
    *table = (struct virtual_table){.handle = handle, .data = *module};
    *out = &table->base;
    return SQLITE_OK;
}

static int table_disconnect(sqlite3_vtab *table) {
    g_free(table);
    return SQLITE_OK;
}

static char plan_letter(const struct view *view, int column, int operation) {
    bool equal = operation == SQLITE_INDEX_CONSTRAINT_EQ;
    if (column == VIEW_TIME &&
        (operation == SQLITE_INDEX_CONSTRAINT_GT || operation == SQLITE_INDEX_CONSTRAINT_GE))
        return PLAN_FROM;
    if (column == VIEW_TIME &&
        (operation == SQLITE_INDEX_CONSTRAINT_LT || operation == SQLITE_INDEX_CONSTRAINT_LE))
        return PLAN_TO;
    if (equal && column == VIEW_TIME + view->n_own_columns + TRAILING_PROCESS)
        return PLAN_PROCESS;
    static const char letters[] = {
        [VIEW_RUN] = PLAN_RUN, [VIEW_PID] = PLAN_PID, [VIEW_TID] = PLAN_TID, [VIEW_TIME] = PLAN_AT};
    return equal && column >= 0 && column <= VIEW_TIME ? letters[column] : '\0';
}

static int table_plan(sqlite3_vtab *base, sqlite3_index_info *info) {
    const struct virtual_table *table = (struct virtual_table *)base;
    g_autoptr(GString) plan = g_string_new(NULL);
    for (int i = 0; i < info->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
        char letter = plan_letter(table->data.view, constraint->iColumn, constraint->op);
        if (constraint->usable && letter)
            info->aConstraintUsage[i].argvIndex = (int)g_string_append_c(plan, letter)->len;
    }
    /* Report a high cost however narrow the scan is. A join then runs the scan once, as its outer
     * loop. SQLite also never splits an OR into two scans, which it would merge by rowid; equal
     * rows share a rowid here, so rows would be lost. */
    info->estimatedCost = 1e9 - 1e6 * (double)plan->len;
    info->estimatedRows = 1000000;
    info->idxStr = sqlite3_mprintf("%s", plan->str);
    info->needToFreeIdxStr = 1;
    return info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

static int fail(sqlite3_vtab *table, const struct error *err) {
    sqlite3_free(table->zErrMsg);
    table->zErrMsg = sqlite3_mprintf("%s", err->text);
    return SQLITE_ERROR;
}

static int cursor_open(sqlite3_vtab *base, sqlite3_vtab_cursor **out) {
    struct virtual_table *table = (struct virtual_table *)base;
    struct database *database;
    struct error err;
    if (database_borrow(&database, table->handle, &err) < 0)
        return fail(base, &err);
    struct virtual_cursor *cursor = g_new(struct virtual_cursor, 1);
    *cursor = (struct virtual_cursor){.view = table->data.view, .database = database};
    *out = &cursor->base;
    return SQLITE_OK;
}

static struct catalog *scope_of(const struct virtual_cursor *cursor) {
    return ((struct virtual_table *)cursor->base.pVtab)->data.scope;
}

static void pass_on_gaps(const struct scan_status *from, struct scan_status *to) {
    MAP_FOR_EACH(void, damage, from->damage)
        g_hash_table_add(to->damage, damage);
    if (from->trimmed.set)
        time_range_widen(&to->trimmed, from->trimmed.start, from->trimmed.end);
}

static void end_scan(struct virtual_cursor *cursor) {
    sample_cursor_free(cursor->scan.samples);
    context_switches_free(cursor->scan.schedule);
    if (cursor->catalog && scope_of(cursor))
        pass_on_gaps(&cursor->catalog->status, &scope_of(cursor)->status);
    cursor_free(cursor->scan.cursor);
    g_clear_pointer(&cursor->scan.ranges, g_array_unref);
    span_tracker_free(cursor->scan.spans);
    g_clear_pointer(&cursor->scan.open_spans, g_array_unref);
    if (cursor->scan.memo)
        g_hash_table_unref(cursor->scan.memo);
    cursor->scan = (struct view_scan){0};
    g_clear_pointer(&cursor->catalog, catalog_free);
    g_clear_pointer(&cursor->thread, g_free);
}

static int cursor_close(sqlite3_vtab_cursor *base) {
    struct virtual_cursor *cursor = (struct virtual_cursor *)base;
    end_scan(cursor);
    database_free(cursor->database);
    g_free(cursor);
    return SQLITE_OK;
}

static int cursor_step(sqlite3_vtab_cursor *base) {
    struct virtual_cursor *cursor = (struct virtual_cursor *)base;
    struct view_scan *scan = &cursor->scan;
    do {
        if (cursor->view->next)
            cursor->view->next(scan);
        else
            scan->item = cursor_next(scan->cursor);
    } while (scan->item && !scan->own_site.name &&
             !(process_picks_site(scan->item->process, item_site(scan->item)) &&
               item_meets_conditions(scan->item)));
    struct error err;
    if (!scan->item && catalog_check(cursor->catalog, &err) < 0)
        return fail(base->pVtab, &err);
    /* Without a scope, as in the extension, no note can report damage. Fail, so that a wrong sum is
     * not taken for a right one. */
    if (!scan->item && !scope_of(cursor) && g_hash_table_size(cursor->catalog->status.damage) > 0) {
        error_format(&err, "the store has damaged chunks; `profctl sql` reads the rest");
        return fail(base->pVtab, &err);
    }
    return SQLITE_OK;
}

/* Returns false if the condition rules the process out. */
static bool narrow(struct scan_range *range, char letter, sqlite3_value *argument) {
    const struct process *process = range->process;
    int type = sqlite3_value_type(argument);
    if (type != SQLITE_INTEGER && type != SQLITE_FLOAT)
        return true;
    int64_t number = sqlite3_value_int64(argument), slack = type == SQLITE_FLOAT;
    int64_t time = process->run->start + CLAMP(number, -TRACE_MAX_TIME, TRACE_MAX_TIME);
    if (letter == PLAN_FROM || letter == PLAN_AT)
        range->since = MAX(range->since, time - slack);
    if (letter == PLAN_TO || letter == PLAN_AT)
        range->until = MIN(range->until, time + slack);
    return (letter != PLAN_RUN || number == process->run->id) &&
           (letter != PLAN_PID || number == process->pid) &&
           (letter != PLAN_PROCESS || number == process->id);
}

static int cursor_start(sqlite3_vtab_cursor *base, int number, const char *plan, int argc,
                        sqlite3_value **argv) {
    (void)number;
    struct virtual_cursor *cursor = (struct virtual_cursor *)base;
    end_scan(cursor);
    const struct catalog *scope = scope_of(cursor);
    struct filter filter = scope ? scope->filter : (struct filter){.all_runs = true};
    for (int i = 0; i < argc; i++)
        if (plan[i] == PLAN_TID && !filter.thread && sqlite3_value_type(argv[i]) == SQLITE_INTEGER)
            filter.thread = cursor->thread =
                g_strdup_printf("%" PRId64, (int64_t)sqlite3_value_int64(argv[i]));
    struct error err;
    if (catalog_new(&cursor->catalog, cursor->database, &filter, &err) < 0)
        return fail(base->pVtab, &err);
    if (scope) {
        cursor->catalog->status.interrupted = scope->status.interrupted;
        cursor->catalog->status.interrupted_data = scope->status.interrupted_data;
    }
    GArray *ranges = cursor->scan.ranges = g_array_new(FALSE, FALSE, sizeof(struct scan_range));
    POINTERS_FOR_EACH(struct process, process, cursor->catalog->processes) {
        struct scan_range range = {process, process->since, process->until};
        bool is_wanted = true;
        for (int i = 0; i < argc; i++)
            is_wanted &= narrow(&range, plan[i], argv[i]);
        if (is_wanted)
            g_array_append_val(ranges, range);
    }
    cursor->scan.catalog = cursor->catalog;
    struct scan scan = {SCAN_RANGES(ranges), cursor->view->types, cursor->view->cursor_flags};
    if (ranges->len == 1 && !(scan.flags & CURSOR_WITH_STATE))
        scan.within = process_match_scopes(scan.ranges->process);
    cursor->scan.cursor = cursor_of_scan(cursor->catalog, &scan);
    return cursor_step(base);
}

static int cursor_at_end(sqlite3_vtab_cursor *base) {
    return !((struct virtual_cursor *)base)->scan.item;
}

static const struct site *site_of(const struct view_scan *scan) {
    return scan->own_site.name ? &scan->own_site
                               : process_site(scan->item->process, item_site(scan->item));
}

static void trailing_value(sqlite3_context *out, const struct view_scan *scan, int column) {
    const struct item *item = scan->item;
    if (column == TRAILING_PROCESS || column == TRAILING_THREAD)
        sqlite3_result_int64(out, column == TRAILING_PROCESS ? item->process->id : item->track);
    else if (column == TRAILING_THREAD_NAME)
        sql_result_name(out, process_track(item->process, item->track)->name);
    else if (column == TRAILING_LINE)
        sqlite3_result_int64(out, site_of(scan)->line);
    else if (column == TRAILING_FILE)
        sql_result_name(out, site_of(scan)->file);
    else
        sql_result_name(out, site_of(scan)->category);
}

static int cursor_value(sqlite3_vtab_cursor *base, sqlite3_context *out, int column) {
    struct virtual_cursor *cursor = (struct virtual_cursor *)base;
    const struct item *item = cursor->scan.item;
    int own = column - VIEW_TIME;
    if (own >= cursor->view->n_own_columns)
        trailing_value(out, &cursor->scan, own - cursor->view->n_own_columns);
    else if (own >= 0)
        cursor->view->value(out, &cursor->scan, own);
    else if (column == VIEW_NAME)
        sql_result_name(out, item->event.type == EVENT_FIBER_LEAVE
                                 ? process_track(item->process, item->track)->name
                                 : site_of(&cursor->scan)->name);
    else if (column == VIEW_TID)
        sqlite3_result_int64(out, process_track(item->process, item->track)->tid);
    else
        sqlite3_result_int64(out, column == VIEW_RUN ? item->process->run->id : item->process->pid);
    return SQLITE_OK;
}

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* A RIGHT JOIN uses the rowid to recognise a row from an earlier scan, so the rowid is a hash of
 * the row. */
static int cursor_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *out) {
    const struct item *item = ((struct virtual_cursor *)base)->scan.item;
    const struct event *event = &item->event;
    bool is_zone = EVENT_BIT(event->type) & EVENT_BITS_ZONE_ENDS;
    const uint64_t parts[] = {(uint64_t)item->process->id,
                              item->track,
                              (uint64_t)event->time,
                              event->type,
                              event->flags,
                              item_site(item),
                              is_zone ? (uint64_t)item->zone.start : event->a,
                              is_zone ? item->zone.depth : event->b};
    uint64_t hash = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        hash = mix(hash, parts[i]);
    for (uint32_t i = 0; !is_zone && i < event->text_length; i++)
        hash = mix(hash, (uint8_t)event->text[i]);
    *out = (sqlite3_int64)hash;
    return SQLITE_OK;
}

int sql_views_register(sqlite3 *handle, struct catalog *scope) {
    static const sqlite3_module module = {
        .xConnect = table_connect,
        .xBestIndex = table_plan,
        .xDisconnect = table_disconnect,
        .xOpen = cursor_open,
        .xClose = cursor_close,
        .xFilter = cursor_start,
        .xNext = cursor_step,
        .xEof = cursor_at_end,
        .xColumn = cursor_value,
        .xRowid = cursor_rowid,
    };
    /* This fails, harmlessly, if the host has the function and is running a statement, as it is
     * during load_extension(). */
    sql_percentile_register(handle);
    int result = SQLITE_OK;
    for (const struct view *view = sql_views(); view->name && result == SQLITE_OK; view++)
        result = sqlite3_create_module_v2(
            handle, view->name, &module,
            g_memdup2(&(struct module_data){view, scope}, sizeof(struct module_data)), g_free);
    return result;
}
