/* The client's own sources, written to by waves of threads and read by ring_reader.c. It needs libc
 * alone, so it also runs cross-built and under ThreadSanitizer. The argument names the clock. */
#include "ring_reader.h"
#include "support.h"

#include "client/core/connect/connection.h"
#include "client/core/system/settings.h"

#include <pthread.h>

enum { WRITERS = 4, BUDGET_BYTES = 512 << 10, DEEP = 300 };

static _Atomic uint64_t emitted[ARENA_LOSS_KINDS];
static _Atomic profd_zone mailbox;
static atomic_bool reader_stops;
static struct process *process;
static struct ring_tally tally;

static uint64_t nest(int depth) {
    PROFD_ZONE("zone nested");
    return depth > 1 ? nest(depth - 1) + 1 : 1;
}

static void write_message(uint64_t number) {
    char text[1024];
    memset(text, ring_message_letter(number), sizeof(text));
    profd_message(PROFD_HERE(), PROFD_INFO, (uint32_t)number, text, ring_message_length(number));
}

static void *write_rounds(void *data) {
    uint64_t rounds = (uintptr_t)data, zones = 0, messages = 0, number = 0;
    for (uint64_t round = 0; round < rounds; round++) {
        char name[32];
        snprintf(name, sizeof(name), "zone %d", (int)(round % 500));
        PROFD_ZONE(name);
        zones += 1 + nest(round % 64 == 63 ? DEEP : 1 + (int)(round % 8));
        PROFD_PLOT("plot", (int64_t)++number);
        if (round % 4 == 0) {
            write_message(++number);
            messages++;
        }
        if (round % 16 == 0) {
            PROFD_END(atomic_exchange(&mailbox, PROFD_BEGIN("zone handed over")));
            zones += 1 + nest(2);
        }
    }
    emitted[ARENA_LOST_ZONES] += zones;
    emitted[ARENA_LOST_PLOTS] += rounds;
    emitted[ARENA_LOST_MESSAGES] += messages;
    return NULL;
}

static void run_wave(int n_writers, uintptr_t rounds) {
    pthread_t writers[WRITERS];
    for (int i = 0; i < n_writers; i++)
        CHECK(pthread_create(&writers[i], NULL, write_rounds, (void *)rounds) == 0);
    for (int i = 0; i < n_writers; i++)
        pthread_join(writers[i], NULL);
}

static void *keep_reading(void *unused) {
    for (; !reader_stops; sleep_us(50))
        ring_read(process, &tally);
    return unused;
}

static uint64_t count_lost(enum arena_loss kind) {
    struct arena_ring *rings = region_at(process, &process->shared_rings, 0);
    uint64_t lost = process->header->lost[kind];
    for (uint32_t number = 0; number < process->header->rings_used; number++)
        lost += rings[number].lost[kind];
    return lost;
}

/* The client joins whatever listens; nobody need read its hello. */
static void join_own_socket(void) {
    struct sockaddr_un address;
    strcpy(daemon_folders.chosen, ".");
    settings.memory_bytes = BUDGET_BYTES;
    folder_address(&address, daemon_folders.chosen, FOLDER_PRODUCERS);
    unlink(address.sun_path);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    CHECK(bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0);
    CHECK(listen(listener, 64) == 0);
    CHECK(process = connection_join(true));
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    join_own_socket();
    /* An emulator shows the host's clock sources, which would rule out the fast path. */
    process->uses_counter = strcmp(argv[1], "counter") == 0;

    run_wave(WRITERS, 800);
    report("lost_unread", (long long)count_lost(ARENA_LOST_ZONES));
    pthread_t reader;
    CHECK(pthread_create(&reader, NULL, keep_reading, NULL) == 0);
    for (int wave = 0; wave < 12; wave++)
        run_wave(1 + wave % WRITERS, wave % 2 ? 400 : 3);
    uint64_t lost_before = count_lost(ARENA_LOST_ZONES);
    settings.waits_when_full = true;
    for (int wave = 0; wave < 6; wave++)
        run_wave(1 + wave % WRITERS, 800);
    report("lost_waiting", (long long)(count_lost(ARENA_LOST_ZONES) - lost_before));
    reader_stops = true;
    pthread_join(reader, NULL);
    ring_read(process, &tally);
    ring_check_ended();

    static const enum arena_loss kinds[] = {ARENA_LOST_ZONES, ARENA_LOST_PLOTS,
                                            ARENA_LOST_MESSAGES};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        CHECK(tally.stored[kinds[i]] + count_lost(kinds[i]) == emitted[kinds[i]]);
    report("zones", (long long)tally.stored[ARENA_LOST_ZONES]);
    report("late_ends", (long long)tally.late_ends);
    report("threads", (long long)tally.threads);
    report("rings", process->header->rings_used);
    report("blocks_seen", (long long)tally.blocks_seen);
    report("blocks_reused", (long long)tally.blocks_reused);
    report("blocks_stolen", (long long)tally.blocks_stolen);
}
