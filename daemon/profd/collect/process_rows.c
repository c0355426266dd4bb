#include "collect/process_rows.h"

#include "proto/ticks.h"
#include "store/db/schema.h"

int64_t process_rows_start(struct database *database, const struct clock *clock,
                           const struct arena_identity *identity, pid_t pid, uid_t uid,
                           int64_t *run) {
    g_autofree char *name = g_utf8_make_valid(identity->name, -1);
    g_autofree char *command =
        g_utf8_make_valid(identity->command[0] ? identity->command : name, -1);
    int64_t now = clock_now(),
            started = MIN(clock_convert(clock, (int)identity->clock, identity->started_ticks), now);
    *run = writer_start_run(
        database,
        &(struct run_start){.token = identity->run_token,
                            .command = command,
                            .time = started,
                            .unix_time = (int64_t)clock_ns(CLOCK_REALTIME) - (now - started)});
    return writer_start_process(
        database, *run,
        &(struct process_start){
            .arena = identity->id,
            .uid = uid,
            .pid = pid,
            .inner_pid = identity->pid,
            .name = name,
            .command = command,
            .clock = identity->clock == ARENA_CLOCK_COUNTER ? "cycle counter" : "clock_gettime",
            .time = started,
            .zone_cost = clock_zone_cost(clock, (int)identity->clock),
            .min_duration = (int64_t)(identity->min_duration_ns & INT64_MAX),
            .labels = identity->labels,
        });
}

void process_rows_add_missing(struct database *database, const struct clock *clock,
                              const struct missing_process *missing) {
    CLEANUP(builder_free) struct builder *builder = builder_new();
    struct stored_process stored = {0};
    bool known = writer_find_process(database, missing->identity.id, &stored, builder);
    bytes_clear(&stored.reader);
    if (known)
        return;
    int64_t run;
    int64_t process =
        process_rows_start(database, clock, &missing->identity, missing->pid, missing->uid, &run);
    CLEANUP(batch_free) struct batch *empty = builder_take_batch(builder, false);
    writer_add_batch(
        database, process, empty,
        &(struct process_progress){.state = PROCESS_INCOMPLETE, .cause = missing->cause});
}
