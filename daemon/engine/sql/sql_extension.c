/* The views as a loadable extension, for the sqlite3 shell, Python and any other host. */
#include "sql/sql_views.h"
#include "store/db/migration.h"

SQLITE_EXTENSION_INIT1

__attribute__((visibility("default"))) int sqlite3_profd_init(sqlite3 *handle, char **message,
                                                              const sqlite3_api_routines *api);

int sqlite3_profd_init(sqlite3 *handle, char **message, const sqlite3_api_routines *api) {
    (void)message;
    SQLITE_EXTENSION_INIT2(api)
    /* A file that is no store gets its error when a view is read. */
    CLEANUP(database_free) struct database *database = NULL;
    if (database_borrow(&database, handle, &(struct error){0}) == 0)
        migration_add_stand_ins(database);
    return sql_views_register(handle, NULL);
}
