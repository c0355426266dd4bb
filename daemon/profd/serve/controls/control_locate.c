/* locate: the store's path, and an identity by which a viewer can tell whether its own file at that
 * path is the same file. */
#include "serve/controls/control.h"

#include "store/db/file_id.h"

void control_locate(const struct collector_state *state, void *data) {
    (void)state;
    struct control *control = data;
    g_autofree char *identity = store_identity(control->service->store_path);
    table_set_field(control->table, "store", CELL_STRING(control->service->store_path));
    table_set_field(control->table, "identity", CELL_STRING(identity));
    table_set_field(control->table, "host", CELL_STRING(g_get_host_name()));
}
