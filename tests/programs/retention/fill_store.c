/* fill-store STEP...: fills a store quickly. The steps, in order:
 *
 *     rounds=N   N frames, each a zone "round" with a zone "note" and 1 KB that does not compress
 *     slow=MS    a round that also sleeps in a zone "stall"
 *     late=N     N zones "slot" of exactly 100 us, on a timeline; every thousandth takes 1 ms
 *     names=N    N zones with a name each
 *     users=N    N zones "GET /user/I" of one site, then a zone "after users" of another
 *     lines=N    N zones "line", each of another source line
 *     plots=N    N plots "queue I" of one site
 *     fibers=N   N fibers with a zone "task" in each
 *     forks=N    N children in turn, each with a zone that has a long name
 *     deep=N     enters N zones with 8 KB of text each, and stays in them
 *     say=TEXT   a message
 *     request=N  ends the last span "request", and begins one with that id
 *     touch=FILE makes it
 *     wait=FILE  until it exists
 *     crash      inside a zone "doomed" */
#include <profd/profd.h>

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void make_noise(char *text, size_t length) {
    static uint64_t state = 1;
    for (size_t i = 0; i < length; i++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        text[i] = (char)('0' + (state >> 58));
    }
}

static void play_round(long sleep_ms) {
    {
        PROFD_ZONE("round");
        char noise[1366];
        make_noise(noise, sizeof(noise));
        {
            PROFD_ZONE("note");
            profd_message(NULL, PROFD_INFO, 0, noise, sizeof(noise));
        }
        if (sleep_ms) {
            PROFD_ZONE("stall");
            usleep((useconds_t)sleep_ms * 1000);
        }
    }
    PROFD_FRAME();
}

static void run_slots(long count) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    static uint64_t time;
    time = time ? time : (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    profd_timeline_enter("radio", 5, 1);
    for (long i = 1; i <= count; i++) {
        profd_zone zone = profd_zone_begin_at(NULL, "slot", 4, time);
        profd_zone_end_at(zone, time += i % 1000 ? 100000 : 1000000);
    }
    profd_timeline_leave();
}

static void use_names(long count) {
    for (long i = 0; i < count; i++) {
        char name[200];
        make_noise(name, sizeof(name));
        profd_zone_end(profd_zone_begin_named(NULL, name, sizeof(name)));
    }
}

static void serve_users(long count) {
    static long user;
    while (count-- > 0) {
        char name[32];
        snprintf(name, sizeof(name), "GET /user/%ld", user++);
        PROFD_ZONE(name);
    }
    PROFD_ZONE("after users");
}

static void run_lines(long count) {
    for (long i = 1; i <= count; i++) {
        profd_site site = {.size = sizeof(site), .line = (uint32_t)i, .file = "script"};
        profd_zone_end(profd_zone_begin_named(&site, "line", 4));
    }
}

static void plot_queues(long count) {
    for (long i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof(name), "queue %ld", i);
        PROFD_PLOT(name, i);
    }
}

static void run_fibers(long count) {
    for (long i = 1; i <= count; i++) {
        profd_fiber_enter(NULL, "worker", 6, (uint64_t)i);
        { PROFD_ZONE("task"); }
        profd_fiber_leave(NULL);
    }
}

static void run_children(long count) {
    while (count-- > 0) {
        if (fork() == 0) {
            char name[2000];
            make_noise(name, sizeof(name));
            profd_zone_end(profd_zone_begin_named(NULL, name, sizeof(name)));
            exit(0);
        }
        wait(NULL);
    }
}

static void enter_zones(long count) {
    while (count-- > 0) {
        char noise[8000];
        make_noise(noise, sizeof(noise));
        profd_zone_text(profd_zone_begin_named(NULL, "deep", 4), noise, sizeof(noise));
    }
}

static const struct {
    const char *prefix;
    void (*take)(long number);
} counted_steps[] = {
    {"slow=", play_round},    {"late=", run_slots},    {"names=", use_names},
    {"users=", serve_users},  {"plots=", plot_queues}, {"fibers=", run_fibers},
    {"forks=", run_children}, {"deep=", enter_zones},  {"lines=", run_lines},
};

static int take_counted_step(const char *step, long number) {
    for (size_t i = 0; i < sizeof(counted_steps) / sizeof(*counted_steps); i++)
        if (strncmp(step, counted_steps[i].prefix, strlen(counted_steps[i].prefix)) == 0) {
            counted_steps[i].take(number);
            return 1;
        }
    return 0;
}

int main(int argc, char **argv) {
    profd_span request = 0;
    for (int i = 1; i < argc; i++) {
        const char *value = strchr(argv[i], '=') ? strchr(argv[i], '=') + 1 : "";
        long number = strtol(value, NULL, 10);
        if (strncmp(argv[i], "rounds=", 7) == 0) {
            while (number-- > 0)
                play_round(0);
        } else if (strncmp(argv[i], "say=", 4) == 0) {
            PROFD_MESSAGE("%s", value);
        } else if (strncmp(argv[i], "request=", 8) == 0) {
            PROFD_SPAN_END(request);
            request = PROFD_SPAN_BEGIN("request");
            PROFD_ATTR(request, "id", number);
        } else if (strncmp(argv[i], "touch=", 6) == 0) {
            close(creat(value, 0644));
        } else if (strncmp(argv[i], "wait=", 5) == 0) {
            while (access(value, F_OK) != 0)
                usleep(5000);
        } else if (strcmp(argv[i], "crash") == 0) {
            PROFD_ZONE("doomed");
            raise(SIGKILL);
        } else if (!take_counted_step(argv[i], number)) {
            fprintf(stderr, "fill-store: there is no step %s\n", argv[i]);
            return 2;
        }
    }
    return 0;
}
