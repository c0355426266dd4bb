#include "serve/controls/control.h"

#include "proto/ticks.h"

#include <errno.h>

void control_start_run(const struct collector_state *state, void *data) {
    struct control *control = data;
    g_autofree char *command = g_utf8_make_valid(control->options.command, -1);
    database_begin_writing(state->database);
    int64_t run = writer_start_run(
        state->database,
        &(struct run_start){(uint64_t)control->options.token, command, clock_now(),
                            (int64_t)clock_ns(CLOCK_REALTIME), true, control->options.recording});
    control->result = database_commit(state->database, control->err);
    table_set_field(control->table, "run", CELL_INT(run));
    table_set_field(control->table, "stores_lost", CELL_INT(state->storage->losses));
    table_set_field(control->table, "refused", CELL_INT(state->producer_table->refusals));
}

void control_end_run(const struct collector_state *state, void *data) {
    struct control *control = data;
    if (state->store_trouble) {
        control->result =
            error_set(control->err, -EIO, "cannot write the store: %s", state->store_trouble);
        return;
    }
    int64_t token = control->options.token;
    database_begin_writing(state->database);
    writer_end_run(state->database,
                   &(struct run_end){(uint64_t)token, MIN(control->options.time, clock_now()),
                                     (int)control->options.pid, (int)control->options.exit_status,
                                     (int)control->options.signal});
    control->result = database_commit(state->database, control->err);
    if (state->storage->losses > control->options.stores_lost)
        control->result = error_set(control->err, -ESTALE,
                                    "the recording is incomplete, since its store was lost: %s",
                                    state->storage->loss);
    if (state->producer_table->refusals > control->options.refused)
        table_note(control->table, NOTE_REFUSED, "The daemon refused %s.",
                   state->producer_table->last_refusal);
}
