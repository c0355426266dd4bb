/* rm, pin and unpin. */
#include "serve/control.h"

#include "query/amendment.h"

void control_amend(const struct collector_state *state, void *data) {
    struct control *control = data;
    control->result = amendment_make(state->database, control->name, control_text(control, "runs"),
                                     control->table, control->err);
    upkeep_expect_removal(state->upkeep);
    state->roster->on_change(state->roster);
}
