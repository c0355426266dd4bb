/* exact-zones CALL...: zones with exact durations, on a timeline of their own, one after another.
 * A CALL is NAME:FILE:LINE:COUNT:NS, and "{" and "}" put the calls between inside each call of the
 * one before, after its own NS. */
#include <profd/profd.h>

#include <stdlib.h>
#include <string.h>
#include <time.h>

struct call {
    profd_site site;
    long count, ns;
    int first_inside, next; /* places in calls; 0 for none */
};

enum { MAX_WORDS = 256 };

static struct call calls[MAX_WORDS];
static uint64_t now;

static long take_number(char **text) {
    const char *number = strsep(text, ":");
    return number ? strtol(number, NULL, 10) : 0;
}

/* Returns the place of the first call of the list, which is also that of its word. */
static int parse(char **words, int *at) {
    int first = 0;
    for (int *link = &first; words[*at] && strcmp(words[*at], "}") != 0;) {
        struct call *call = &calls[ *link = (*at)++];
        char *text = words[*link];
        call->site = (profd_site){.size = sizeof(profd_site), .name = strsep(&text, ":")};
        call->site.file = strsep(&text, ":");
        call->site.line = (uint32_t)take_number(&text);
        call->count = take_number(&text);
        call->ns = take_number(&text);
        if (words[*at] && strcmp(words[*at], "{") == 0) {
            ++*at;
            call->first_inside = parse(words, at);
            *at += words[*at] != NULL;
        }
        link = &call->next;
    }
    return first;
}

static void play(int place) {
    for (; place; place = calls[place].next) {
        struct call *call = &calls[place];
        for (long i = 0; i < call->count; i++) {
            profd_zone zone = profd_zone_begin_at(&call->site, NULL, 0, now);
            now += (uint64_t)call->ns;
            play(call->first_inside);
            profd_zone_end_at(zone, now);
        }
    }
}

int main(int argc, char **argv) {
    struct timespec start;
    clock_gettime(CLOCK_MONOTONIC, &start);
    now = (uint64_t)start.tv_sec * 1000000000 + (uint64_t)start.tv_nsec;
    if (argc > MAX_WORDS)
        return 2;
    profd_timeline_enter("exact-zones", PROFD_TO_NUL, 1);
    play(parse(argv, &(int){1}));
    profd_timeline_leave();
    return 0;
}
