#include "store/db/migration.h"

#include "store/db/schema.h"

static int64_t format_of(struct database *database) {
    return EXECUTE(database, "PRAGMA user_version");
}

static void run_script(struct database *database, const char *script) {
    if (!database->failure && sqlite3_exec(database->handle, script, NULL, NULL, NULL) != SQLITE_OK)
        database_fail(database);
}

char *migration_script(int64_t format, const char *schema) {
    GString *script = g_string_new(NULL);
    for (const struct schema_addition *added = schema_additions; added->format; added++)
        if (added->format > format)
            g_string_append_printf(script, "CREATE %s IF NOT EXISTS %s.%s %s;", added->type, schema,
                                   added->name, added->definition);
    return g_string_free(script, FALSE);
}

void migration_add_stand_ins(struct database *database) {
    int64_t format = format_of(database);
    database->has_stand_ins = format < STORE_VERSION;
    g_autofree char *script = migration_script(format, "temp");
    run_script(database, script);
}

bool migration_has_happened(struct database *database) {
    return database->has_stand_ins && format_of(database) == STORE_VERSION;
}

int migration_apply(struct database *database, struct error *err) {
    if (!database->has_stand_ins)
        return 0;
    /* Retention can make no room before the upgrade, so the upgrade may use the last of it. */
    database_begin_removing(database);
    g_autofree char *additions = migration_script(format_of(database), "main");
    g_autoptr(GString) script = g_string_new(additions);
    for (const struct schema_addition *added = schema_additions; added->format; added++)
        g_string_append_printf(script, "DROP %s IF EXISTS temp.%s;", added->type, added->name);
    g_string_append_printf(script, "PRAGMA user_version = %d", STORE_VERSION);
    run_script(database, script->str);
    TRY(database_commit(database, err));
    database->has_stand_ins = false;
    return 0;
}
