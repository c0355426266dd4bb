/* Adds a run to a store, as a daemon would have stored a service that ran on any day from 2024 on:
 *
 *     past-service FILE START SECONDS LABELS [CALLS_A_SECOND [MICROSECONDS [SECONDS_OF_EVENTS]]]
 *
 * START is in seconds since 1970. Requests come at even steps, the first after half a step, and
 * last from one to two times MICROSECONDS. Only the last SECONDS_OF_EVENTS keep their events. */
#include "store/db/schema.h"
#include "store/retention/removal.h"
#include "store/write/writer.h"

#include <stdlib.h>

#define SECOND INT64_C(1000000000)
#define BOOT (1700000000 * SECOND) /* since 1970; all runs are of this one boot */

enum { TRACK = 1, REQUEST = 1, STEPS = 3, WINDOW_SECONDS = 30, SECONDS_A_COMMIT = 6000 };

struct service {
    struct database *database;
    int64_t process, start, calls_a_second, shortest;
    struct builder *builder;
    GRand *random;
};

static void commit(struct database *database) {
    struct error err;
    if (database_commit(database, &err) < 0)
        g_error("%s", err.text);
}

static void add_request(struct service *service, int64_t start) {
    int64_t times[2 + 2 * STEPS] = {start};
    uint32_t sites[2 + 2 * STEPS] = {REQUEST};
    for (int step = 0; step < STEPS; step++) {
        double length = (double)service->shortest * g_rand_double_range(service->random, 1, 2);
        sites[1 + 2 * step] = REQUEST + 1 + step;
        times[1 + 2 * step] = start;
        times[2 + 2 * step] = start += (int64_t)length / STEPS;
    }
    times[1 + 2 * STEPS] = start;
    builder_add_steps(service->builder, builder_track(service->builder, TRACK),
                      &(struct zone_steps){.times = times, .sites = sites, .count = 2 + 2 * STEPS});
}

static void store_batch(struct service *service, int64_t time, bool closes_window, bool is_last) {
    CLEANUP(batch_free) struct batch *batch = builder_take_batch(service->builder, closes_window);
    writer_add_batch(
        service->database, service->process, batch,
        &(struct process_progress){time, is_last ? PROCESS_EXITED : PROCESS_RUNNING, ""});
}

static void serve(struct service *service, int64_t seconds, int64_t seconds_of_events) {
    for (int64_t second = 1; second <= seconds; second++) {
        int64_t now = service->start + second * SECOND, step = SECOND / service->calls_a_second;
        for (int64_t call = 0; call < service->calls_a_second; call++)
            add_request(service, now - SECOND + call * step + step / 2);
        /* A daemon's windows do not keep in step with the clock. */
        bool closes_window = second % WINDOW_SECONDS == 7 || second == seconds;
        bool keeps_events = second > seconds - seconds_of_events;
        if (closes_window || keeps_events)
            store_batch(service, now, closes_window, second == seconds);
        if (closes_window && !keeps_events)
            removal_drop_events(service->database,
                                EXECUTE(service->database,
                                        "SELECT id FROM window WHERE process = ? AND leaf"
                                        " ORDER BY after_chunk DESC LIMIT 1",
                                        INTEGER(service->process)));
        if (second % SECONDS_A_COMMIT == 0) {
            commit(service->database);
            database_begin_writing(service->database);
        }
    }
}

int main(int argc, char **argv) {
    if (argc < 5)
        return 2;
    int64_t start = atoll(argv[2]) * SECOND, seconds = atoll(argv[3]);
    CLEANUP(database_free) struct database *database = NULL;
    struct error err;
    if (database_open_for_writing(&database, argv[1], &err) < 0)
        g_error("%s", err.text);
    EXECUTE(database, "PRAGMA synchronous = OFF");
    database_begin_writing(database);
    uint64_t token = 1 + (uint64_t)EXECUTE(database, "SELECT max(id) FROM run");
    int64_t run =
        writer_start_run(database, &(struct run_start){token, "shop", start - BOOT, start});
    struct process_start process = {token,  .pid = 100 + run, .name = "shop",   "shop",
                                    "none", start - BOOT,     .labels = argv[4]};
    CLEANUP(builder_free) struct builder *builder = builder_new();
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)run);
    static const char *const names[] = {"request", "parse", "look up", "reply"};
    for (uint32_t i = 0; i < G_N_ELEMENTS(names); i++)
        builder_site(builder, &(struct site_source){i + 1, {names[i], strlen(names[i])}});
    builder_start_track(builder, TRACK, TRACK_THREAD, process.pid, start - BOOT);
    struct service service = {database,
                              writer_start_process(database, run, &process),
                              start - BOOT,
                              argc > 5 ? atoll(argv[5]) : 1,
                              argc > 6 ? atoll(argv[6]) * 1000 : 1000000,
                              builder,
                              random};
    serve(&service, seconds, argc > 7 ? atoll(argv[7]) : seconds);
    commit(database);
    return 0;
}
