/* The views as a loadable extension, for the sqlite3 shell, Python and any other host. */
#include "sql/sql_views.h"

SQLITE_EXTENSION_INIT1

__attribute__((visibility("default"))) int sqlite3_profd_init(sqlite3 *handle, char **message,
                                                              const sqlite3_api_routines *api);

int sqlite3_profd_init(sqlite3 *handle, char **message, const sqlite3_api_routines *api) {
    (void)message;
    SQLITE_EXTENSION_INIT2(api)
    return sql_views_register(handle, NULL);
}
