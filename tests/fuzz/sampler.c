/* A sampler's feed. An input is a script of packets, commits, and producers that join meanwhile.
 * Whatever is accepted must be fit to store, and every sample must be there to read. */
#include "fuzz.h"

#include "base/compress.h"
#include "sample/receive/sampler_conn.h"
#include "store/db/schema.h"
#include "store/read/sample_cursor.h"
#include "store/retention/removal.h"
#include "store/write/writer.h"

enum step { PACKET, FRAMES, COMMIT, PRODUCER, STEPS };
enum { SWITCHES = 1, FOREIGN = 2, TOKEN = 7, PID = 1, CHILD = 2 };

static struct producer_table producer_table;

static void end_transaction(void) {
    struct error err;
    if (database_commit(producer_table.database, &err) < 0)
        g_error("%s", err.text);
}

static void commit(struct sampler_conn *conn) {
    if (!sampler_conn_take_batches(conn, true, &(bool){false}))
        return;
    database_begin_writing(producer_table.database);
    sampler_conn_write_batches(conn);
    end_transaction();
    sampler_conn_batches_committed(conn);
}

static void add_producer(struct reader *in) {
    static uint64_t arena;
    int64_t pid = fuzz_byte(in), time = fuzz_byte(in);
    database_begin_writing(producer_table.database);
    int64_t run =
        writer_start_run(producer_table.database, &(struct run_start){TOKEN, "program", time});
    writer_start_process(producer_table.database, run,
                         &(struct process_start){++arena, 0, pid, pid, "program", "", "", time});
    end_transaction();
}

/* Returns false if the sampler would be cut off. A checksum would stop nearly every mutation of
 * frames, so they are compressed here. */
static bool take_step(struct sampler_conn *conn, struct reader *in) {
    struct error err;
    enum step step = fuzz_byte(in) % STEPS;
    if (step == PACKET)
        return sampler_conn_read_packet(conn, fuzz_part(in), &err) == 0;
    if (step != FRAMES) {
        step == COMMIT ? commit(conn) : add_producer(in);
        return true;
    }
    CLEANUP(bytes_clear) struct bytes blob = {0};
    CLEANUP(bytes_clear) struct bytes packet = {0};
    for (int i = 0; i < 2; i++) {
        struct reader part = fuzz_part(in);
        compress_append(&blob, part.at, reader_left(&part), COMPRESS_REPEATS);
    }
    sampler_record_write(&packet, &(struct sampler_record){
                                      SAMPLER_FRAMES, .data = reader_of(blob.data, blob.length)});
    return sampler_conn_read_packet(conn, reader_of(packet.data, packet.length), &err) == 0;
}

static int64_t count_stored_samples(void) {
    struct error err;
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    g_assert(catalog_new(&catalog, producer_table.database, &(struct filter){.all_runs = true},
                         &err) == 0);
    CLEANUP(sample_cursor_free) struct sample_cursor *samples = sample_cursor_new(catalog);
    int64_t count = 0;
    for (const struct sample *sample; (sample = sample_cursor_next(samples)); count++)
        g_assert(g_utf8_validate(sample_cursor_function(samples, sample)->name, -1, NULL));
    g_assert(catalog_check(catalog, &err) == 0 && g_hash_table_size(catalog->status.damage) == 0);
    return count;
}

static void empty_store(void) {
    database_begin_writing(producer_table.database);
    for (int64_t run; (run = EXECUTE(producer_table.database, "SELECT id FROM run"));)
        removal_condemn_run(producer_table.database, run);
    while (removal_tidy(producer_table.database, INT64_MAX))
        continue;
    end_transaction();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct reader in = reader_of(data, size);
    unsigned choices = fuzz_byte(&in);
    struct sampling_settings settings = {PID, SAMPLING_USUAL_HZ, .switches = choices & SWITCHES};
    struct sampler_conn *conn =
        sampler_conn_new(&producer_table, &settings, TOKEN, "", choices & FOREIGN);
    while (reader_left(&in) && take_step(conn, &in))
        continue;
    sampler_conn_end(conn, PROCESS_INCOMPLETE, NULL);
    commit(conn);
    g_assert(conn->images->len == 0 && conn->threads == 0);
    g_assert(count_stored_samples() == conn->samples);
    sampler_conn_free(conn);
    empty_store();
    return 0;
}

#define DATA(literal) reader_of(literal, sizeof(literal) - 1)

static void seed_records(struct bytes *seed, const struct sampler_record *records, size_t count) {
    CLEANUP(bytes_clear) struct bytes packet = {0};
    for (size_t i = 0; i < count; i++)
        sampler_record_write(&packet, &records[i]);
    bytes_add_byte(seed, PACKET);
    bytes_add_sized(seed, packet.data, packet.length);
    bytes_add_byte(seed, COMMIT);
}

static void seed_frames(struct bytes *seed) {
    struct frame_writer *writer = frame_writer_new();
    frame_writer_add(writer, &(struct stack_frame){"main", "main.c", "/program", 3});
    frame_writer_add(writer, &(struct stack_frame){"work", "main.c", "/program", 9, true});
    CLEANUP(bytes_clear) struct bytes blob = {0};
    CLEANUP(bytes_clear) struct bytes plain = {0};
    frame_writer_take(writer, &blob);
    frame_writer_free(writer);
    bytes_add_byte(seed, FRAMES);
    for (struct reader in = reader_of(blob.data, blob.length); compress_read(&in, &plain);)
        bytes_add_sized(seed, plain.data, plain.length);
}

void fuzz_start(void) {
    struct error err;
    g_autofree char *path = g_build_filename(fuzz_folder(), "store.db", NULL);
    g_assert(database_open_for_writing(&producer_table.database, path, &err) == 0);
    EXECUTE(producer_table.database, "PRAGMA synchronous = OFF");
    producer_table.producers = g_ptr_array_new();
    producer_table.names = name_quota_new();
    const struct sampler_record first[] = {
        {SAMPLER_PROCESS, PID, 0, 10, (uint64_t)PID << 32, DATA("make\0make all")},
        {SAMPLER_THREAD, PID, PID, 10, PID},
        {SAMPLER_THREAD_NAME, PID, PID, 10, 0, DATA("make")},
        {SAMPLER_STATE, PID, PID, 20, CPU_RUNNING},
        {SAMPLER_SAMPLE, PID, PID, 30, 0, DATA("\1\2")},
        {SAMPLER_UNTIL, .time = 40},
    };
    const struct sampler_record second[] = {
        {SAMPLER_PROCESS, CHILD, 0, 50, (uint64_t)CHILD << 32, DATA("cc\0cc -c")},
        {SAMPLER_THREAD, CHILD, CHILD, 50, CHILD},
        {SAMPLER_SAMPLE, CHILD, CHILD, 60, 0, DATA("\1")},
        {SAMPLER_LOSS, .time = 70, .value = 3},
        {SAMPLER_THREAD_END, CHILD, CHILD, 80},
        {SAMPLER_PROCESS_END, CHILD, 0, 80, 1},
        {SAMPLER_SAMPLE, PID, PID, 90, 0, DATA("\2")},
        {SAMPLER_UNTIL, .time = 100},
    };
    for (uint8_t choices = 0; choices < 8; choices++) {
        struct bytes seed = {0};
        bytes_add_byte(&seed, choices);
        seed_frames(&seed);
        seed_records(&seed, first, G_N_ELEMENTS(first));
        if (choices >= 4)
            bytes_add(&seed, (uint8_t[]){PRODUCER, PID, 15}, 3);
        /* The seventh ends as its producer joins. */
        seed_records(&seed, second, choices == 6 ? 0 : G_N_ELEMENTS(second));
        fuzz_add_seed(&seed);
    }
}
