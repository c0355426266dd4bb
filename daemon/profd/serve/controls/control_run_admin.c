/* rm, pin and unpin. */
#include "serve/controls/control.h"

#include "base/map.h"
#include "base/text.h"
#include "config.h"
#include "query/run_admin.h"
#include "store/db/disk.h"
#include "store/retention/accounts.h"
#include "store/retention/retention.h"

static void note_too_many_pins(struct database *database, struct table *table) {
    int64_t limit = retention_pinned_bytes(config_published().max_bytes), pinned = 0;
    accounts_open(database);
    g_autoptr(GArray) accounts = accounts_list(database);
    ARRAY_FOR_EACH(const struct account, account, accounts)
        pinned += account->pinned;
    if (limit && pinned > limit)
        table_note(table, NOTE_DETAIL,
                   "Pinned runs take about %s, and only %s of the cap is theirs, so their oldest "
                   "events go when the store is full. Export them, or raise max_size.",
                   text_bytes(pinned).text, text_bytes(limit).text);
    database_check(database, &(struct error){0});
}

void control_run_admin(const struct collector_state *state, void *data) {
    struct control *control = data;
    control->result = run_admin_make(state->database, control->name, control->options.runs,
                                     control->table, control->err);
    if (control->result == 0 && strcmp(control->name, "pin") == 0)
        note_too_many_pins(state->database, control->table);
    /* Retention's transactions are too large for a full disk, or are refused on one. So free some
     * room here. */
    while (control->result == 0 && disk_room(state->database->real_path).free < DISK_LITTLE_BYTES &&
           run_admin_tidy(state->database, control->err) > 0)
        continue;
    maintenance_expect_removal(state->maintenance);
    state->producer_table->on_change(state->producer_table);
}
