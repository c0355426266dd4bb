#include "store/db/migration.h"

#include "store/db/schema.h"

static int64_t count_schema(struct database *database) {
    return EXECUTE(database, "SELECT count(*) FROM main.sqlite_schema");
}

/* SQL that creates in @schema what the file lacks. */
static char *migration_script(struct database *database, const char *schema) {
    GString *script = g_string_new(NULL);
    for (const struct schema_addition *added = schema_additions; added->name; added++) {
        if (EXECUTE(database,
                    "SELECT 1 FROM main.sqlite_schema WHERE name = ?"
                    " AND (type = 'table' OR instr(sql, ?))",
                    TEXT(added->name), TEXT(added->definition)))
            continue;
        if (g_str_equal(added->type, "VIEW"))
            g_string_append_printf(script, "DROP VIEW IF EXISTS %s.%s;", schema, added->name);
        g_string_append_printf(script, "CREATE %s IF NOT EXISTS %s.%s %s;", added->type, schema,
                               added->name, added->definition);
    }
    return g_string_free(script, FALSE);
}

void migration_add_stand_ins(struct database *database) {
    database_begin_reading(database);
    g_autofree char *script = migration_script(database, "temp");
    /* Stand-ins from an earlier call are still there, even if the file now lacks nothing. */
    if (script[0])
        database->outdated_schema = count_schema(database);
    database_end_reading(database);
    database_run_script(database, script);
}

bool migration_has_happened(struct database *database) {
    return database->outdated_schema && count_schema(database) != database->outdated_schema;
}

int migration_apply(struct database *database, struct error *err) {
    if (!database->outdated_schema)
        return 0;
    /* Retention can make no room before the upgrade, so the upgrade may use the last of it. */
    database_begin_removing(database);
    g_autofree char *additions = migration_script(database, "main");
    g_autoptr(GString) script = g_string_new(additions);
    for (const struct schema_addition *added = schema_additions; added->name; added++)
        g_string_append_printf(script, "DROP %s IF EXISTS temp.%s;", added->type, added->name);
    g_string_append_printf(script, "PRAGMA user_version = %d", STORE_VERSION);
    database_run_script(database, script->str);
    TRY(database_commit(database, err));
    database->outdated_schema = 0;
    return 0;
}
