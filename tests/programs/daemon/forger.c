/* forger FAULT [COUNT]: a producer that is broken in one way, for the daemon in $PROFD_DIR. With a
 * COUNT it does so that many times, makes the file forged-UID, and stays until it is killed. */
#include "forge.h"

#include "proto/ticks.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { ZONE = ARENA_SITE_FIRST, SOUND_ZONES = 10, BLOCKS = 1 << 15 };

static const char *folder;
static uint64_t now;

static void add_zone(struct forge *forge, uint32_t site) {
    forge_word(forge, 0, record_begin(site, 0));
    forge_word(forge, 0, record_word(RECORD_END, now));
}

static void send_hello(struct hello hello, size_t length, int fd) {
    int socket = forge_connect(folder);
    forge_send(socket, &hello, length, &fd, fd >= 0);
    close(socket);
}

static void nest(struct forge *forge, uint32_t ring, int depth) {
    while (depth-- > 0)
        forge_word(forge, ring, record_begin(ZONE, 0));
}

static void nest_on_threads(struct forge *forge, uint32_t threads) {
    for (uint32_t ring = 1; ring <= threads; ring++) {
        forge_thread(forge, ring, now);
        nest(forge, ring, ARENA_MAX_DEPTH - 1);
    }
}

static void write_endless_texts(struct forge *forge) {
    static char text[RECORD_TEXT_BYTES];
    memset(text, 'x', sizeof(text));
    for (uint64_t depth = 0; depth < 4000; depth++) {
        nest(forge, 0, 1);
        forge_event(
            forge, 0,
            (struct forged_event){RECORD_ZONE_TEXT, .site = ZONE, .b = depth, text, sizeof(text)});
    }
}

static void write_endless_names(struct forge *forge) {
    for (uint32_t line = 0; line <= 1 << 22; line++) {
        struct arena_site site = {.kind = ARENA_SITE_SOURCE, .line = line};
        forge_event(forge, 0, (struct forged_event){RECORD_SITE, .text = &site, sizeof(site)});
    }
}

/* The daemon's table of names then has a place for every id before it. */
static void use_last_name(struct forge *forge) {
    forge->next_site = ARENA_MAX_NAMES_BYTES / ARENA_SITE_ALIGN - 2;
    add_zone(forge, forge_site(forge, (struct arena_site){ARENA_SITE_SOURCE}, "last"));
}

/* Each of these costs the daemon time for every open zone: many minutes in all. */
static void pause_at_depth(struct forge *forge) {
    nest(forge, 0, ARENA_MAX_DEPTH - 1);
    for (int i = 0; i < 2000000; i++)
        forge_event(forge, 0, (struct forged_event){i % 2 ? RECORD_RESUME : RECORD_PAUSE, 0, ZONE});
}

static void write_endless_threads(struct forge *forge) {
    for (uint64_t track = 2; track < 100002; track++) {
        forge_event(forge, 1, (struct forged_event){RECORD_THREAD_START, .ticks = now, track, 1});
        forge_word(forge, 1, record_word(RECORD_THREAD_END, now));
    }
}

static void write_endless_losses(struct forge *forge) {
    uint64_t counts[ARENA_LOSS_KINDS];
    memset(counts, 0x7f, sizeof(counts));
    for (int i = 0; i < 100000; i++)
        forge_event(forge, 0,
                    (struct forged_event){RECORD_LOSS, .a = now, now, counts, sizeof(counts)});
    memset(forge->header->lost, 0x7f, sizeof(forge->header->lost));
}

static pid_t daemon_to_stop(void) {
    const char *pid = getenv("FORGER_STOPS");
    return pid ? (pid_t)strtol(pid, NULL, 10) : 0;
}

/* With a @daemon to stop, the second connection is what it finds first, though both have spoken. */
static void send_false_module(struct forge *forge, int fd, pid_t daemon) {
    uint32_t module = forge_site(forge, (struct arena_site){ARENA_SITE_MODULE}, "/lib/false.so");
    add_zone(forge,
             forge_site(forge, (struct arena_site){ARENA_SITE_FUNCTION, .module = module}, ""));
    forge_seal(forge);
    struct hello hello = forge_hello(forge);
    int first = forge_connect(folder), second = -1;
    if (daemon) {
        usleep(200000);
        kill(daemon, SIGSTOP);
        usleep(50000);
        second = forge_connect(folder);
    }
    forge_send(first, &hello, sizeof(hello), &forge->fd, 1);
    close(first);
    second = daemon ? second : forge_connect(folder);
    hello.flags = HELLO_HAS_MODULE;
    hello.module = module;
    forge_send(second, &hello, sizeof(hello), &fd, 1);
    close(second);
    if (daemon)
        kill(daemon, SIGCONT);
}

/* Publishes sound zones, and rewrites each for a while after the daemon may have begun on it. */
static void change_bytes_while_read(struct forge *forge) {
    forge_join(forge, folder);
    volatile uint64_t *words = (uint64_t *)(forge->memory + forge->layout.blocks);
    for (uint64_t state = 1; atomic_load(&forge->header->status) == ARENA_ACCEPTED;) {
        add_zone(forge, ZONE);
        uint64_t written = forge->places[0].head / 8;
        for (int i = 0; i < 100; i++) {
            state = state * UINT64_C(6364136223846793005) + 1;
            uint64_t at = written - 1 - (state >> 32) % (written < 4096 ? written : 4096);
            uint64_t sound = words[at];
            words[at] = state >> 7;
            /* Late on, the damage stays, so that even a single core must see some. */
            if (written < 1 << 20)
                words[at] = sound;
        }
    }
}

#define FAULT(name) (strcmp(fault, name) == 0)

static void say_hello(const char *fault, struct forge *forge) {
    struct hello hello = forge_hello(forge);
    struct arena_identity *identity = &forge->header->identity;
    hello.magic += FAULT("no-hello");
    hello.version += FAULT("newer-hello");
    hello.arena_id += FAULT("other-id");
    identity->version += FAULT("newer-arena");
    identity->block_capacity *= FAULT("huge-arena") ? 1024 : 1;
    if (FAULT("short") && ftruncate(forge->fd, (off_t)forge->layout.blocks) != 0)
        abort();
    if (!FAULT("unsealed"))
        forge_seal(forge);
    send_hello(hello, sizeof(hello) - FAULT("cut-hello"), FAULT("no-descriptor") ? -1 : forge->fd);
    while ((FAULT("newer-hello") || FAULT("newer-arena")) &&
           atomic_load(&forge->header->status) != ARENA_REFUSED)
        usleep(1000);
}

static void write_later_type(struct forge *forge) {
    enum { TEXT_WORDS = 2 };
    const unsigned last_possible_type = 63;
    forge_word(forge, 0, record_event(last_possible_type, 0, ZONE, 8 * (uint64_t)TEXT_WORDS));
    for (int word = 1; word < RECORD_EVENT_WORDS + TEXT_WORDS; word++)
        forge_word(forge, 0, UINT64_MAX);
    add_zone(forge, ZONE);
}

static void spoil_rings(const char *fault, struct forge *forge) {
    if (FAULT("wild-head"))
        forge->rings[0].head = UINT64_C(1) << 62;
    else if (FAULT("wild-rings"))
        forge->header->rings_used = UINT32_MAX;
    else if (FAULT("wild-block"))
        forge->rings[0].first_block = UINT32_MAX;
    else if (FAULT("wild-link"))
        forge_word(forge, 0, record_word(RECORD_LINK, UINT32_MAX));
    else if (FAULT("wild-length"))
        forge_word(forge, 0, record_event(RECORD_MESSAGE, 0, ZONE, 0xffffff));
    else if (FAULT("wild-site"))
        add_zone(forge, 0xffffff);
    else if (FAULT("wild-kind"))
        forge_word(forge, 0, UINT64_MAX);
    else if (FAULT("later-type"))
        write_later_type(forge);
    else if (FAULT("surplus-end"))
        forge_word(forge, 0, record_word(RECORD_END, now));
    else if (FAULT("wild-fiber"))
        forge_event(forge, 0, (struct forged_event){RECORD_FIBER_ENTER, 0, ZONE, now, ~0ULL});
    else if (FAULT("endless-nesting"))
        nest(forge, 0, ARENA_MAX_DEPTH + 1);
    else if (FAULT("deep-threads"))
        nest_on_threads(forge, 48);
    else if (FAULT("deep-pauses"))
        pause_at_depth(forge);
    else if (FAULT("last-name"))
        use_last_name(forge);
    else if (FAULT("endless-texts"))
        write_endless_texts(forge);
    else if (FAULT("endless-names"))
        write_endless_names(forge);
    else if (FAULT("endless-threads"))
        write_endless_threads(forge);
    else if (FAULT("endless-losses"))
        write_endless_losses(forge);
    else if (FAULT("all-rings"))
        forge->header->rings_used = ARENA_MAX_RINGS;
}

static void commit_fault(const char *fault) {
    if (FAULT("silence")) {
        forge_connect(folder);
        return;
    }
    struct forge *forge = forge_new(ARENA_MAX_RINGS, BLOCKS, ARENA_MAX_NAMES_BYTES);
    forge_site(forge, (struct arena_site){ARENA_SITE_SOURCE}, "sound");
    forge_thread(forge, 0, now = clock_ns(CLOCK_MONOTONIC));
    for (int i = 0; i < SOUND_ZONES; i++)
        add_zone(forge, ZONE);
    spoil_rings(fault, forge);
    if (FAULT("text-module") || FAULT("folder-module"))
        send_false_module(forge, open(FAULT("text-module") ? "module.txt" : ".", O_RDONLY),
                          daemon_to_stop());
    else if (FAULT("changing-bytes"))
        change_bytes_while_read(forge);
    else
        say_hello(fault, forge);
    forge_free(forge);
}

int main(int argc, char **argv) {
    folder = getenv("PROFD_DIR");
    if (argc < 2)
        return 2;
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    for (long left = argc > 2 ? strtol(argv[2], NULL, 10) : 1; left > 0; left--)
        commit_fault(argv[1]);
    if (argc == 2)
        return 0;
    char name[32];
    snprintf(name, sizeof(name), "forged-%u", getuid());
    close(open(name, O_CREAT | O_WRONLY, 0644));
    pause();
}
