/* client_settings.h: the client's environment variables, and the one parser of them. The client
 * prints nothing, so a value that cannot be read leaves the default there. `profctl record` and
 * `profctl doctor` report such a value. This allocates nothing. */
#pragma once

#include "proto/arena.h"
#include "proto/quantity.h"

#include <stdlib.h>

struct client_settings {
    bool enabled;
    bool waits_when_full;
    bool wants_monotonic_clock;
    bool reserves_for_all;  /* and not for real-time threads alone */
    bool traces_every_call; /* and drops no function to keep to the budget */
    uint64_t memory_bytes;
    uint64_t reserve_bytes;
    uint64_t min_duration_ns;
    uint64_t run_token; /* 0 if none is given */
    /* These are copies, because programs that set their title write over the environment. */
    char switched_off[ARENA_RULES_BYTES]; /* patterns, with commas between them */
    char labels[ARENA_LABELS_BYTES];
};

struct client_variable {
    const char *name;
    bool (*parse)(struct client_settings *settings, const char *text);
    const char *expected; /* for the message when parse() fails */
};

static inline bool client_parse_choice(const char *text, const char *no, const char *yes,
                                       bool *out) {
    if (strcasecmp(text, no) != 0 && strcasecmp(text, yes) != 0)
        return false;
    *out = strcasecmp(text, yes) == 0;
    return true;
}

static inline bool client_parse_enable(struct client_settings *settings, const char *text) {
    return client_parse_choice(text, "0", "1", &settings->enabled);
}

static inline bool client_parse_on_full(struct client_settings *settings, const char *text) {
    return client_parse_choice(text, "drop", "wait", &settings->waits_when_full);
}

static inline bool client_parse_clock(struct client_settings *settings, const char *text) {
    return client_parse_choice(text, "auto", "monotonic", &settings->wants_monotonic_clock);
}

static inline bool client_parse_functions(struct client_settings *settings, const char *text) {
    return client_parse_choice(text, "budget", "all", &settings->traces_every_call);
}

/* A size that is out of range is accepted here. The client rounds it to the nearest size that it
 * can use. */
static inline bool client_parse_memory(struct client_settings *settings, const char *text) {
    uint64_t bytes;
    if (!quantity_parse_size(text, strlen(text), &bytes))
        return false;
    settings->memory_bytes = bytes;
    return bytes >= ARENA_ALIGN && bytes <= (uint64_t)ARENA_MAX_BLOCKS * ARENA_BLOCK_BYTES;
}

static inline bool client_parse_reserve(struct client_settings *settings, const char *text) {
    uint64_t bytes;
    size_t length = strcspn(text, ",");
    if (!quantity_parse_size(text, length, &bytes))
        return false;
    settings->reserve_bytes = bytes;
    return client_parse_choice(text + length, "", ",all", &settings->reserves_for_all);
}

static inline bool client_parse_min_duration(struct client_settings *settings, const char *text) {
    uint64_t ns;
    if (!quantity_parse_time(text, strlen(text), &ns))
        return false;
    settings->min_duration_ns = ns;
    return true;
}

static inline bool client_parse_run(struct client_settings *settings, const char *text) {
    settings->run_token = strtoull(text, NULL, 16);
    return true;
}

static inline bool client_parse_off(struct client_settings *settings, const char *text) {
    memcpy(settings->switched_off, text, strnlen(text, sizeof(settings->switched_off) - 1));
    return true;
}

/* Labels that do not fit are left out whole, because a truncated value would be a different label.
 * labels.h checks the syntax, in the daemon and the tools. */
static inline bool client_parse_labels(struct client_settings *settings, const char *text) {
    size_t length = strnlen(text, sizeof(settings->labels));
    if (length == sizeof(settings->labels)) {
        const char *comma = memrchr(text, ',', length);
        length = comma ? (size_t)(comma - text) : 0;
    }
    memcpy(settings->labels, text, length);
    return true;
}

/* Fills in all of @settings. @lookup returns a variable's value, or NULL. Returns the first
 * variable whose value is bad, or NULL. */
static inline const struct client_variable *
client_settings_parse(struct client_settings *settings,
                      const char *(*lookup)(const void *data, const char *name), const void *data) {
    static const struct client_variable variables[] = {
        {"PROFD_ENABLE", client_parse_enable, "0 or 1"},
        {"PROFD_ON_FULL", client_parse_on_full, "drop or wait"},
        {"PROFD_CLOCK", client_parse_clock, "auto or monotonic"},
        {"PROFD_FUNCTIONS", client_parse_functions, "budget or all"},
        {"PROFD_MEMORY", client_parse_memory, "a size from 64K to 4G"},
        {"PROFD_RESERVE", client_parse_reserve, "a size such as 4M, or 4M,all"},
        {"PROFD_MIN_DURATION", client_parse_min_duration, "a time with a unit, such as 10us"},
        {"PROFD_RUN", client_parse_run},
        {"PROFD_OFF", client_parse_off},
        {"PROFD_LABELS", client_parse_labels},
        {NULL},
    };
    memset(settings, 0, sizeof(*settings));
    settings->enabled = true;
    settings->memory_bytes = 64 << 20;
    const struct client_variable *bad = NULL;
    for (const struct client_variable *variable = variables; variable->name; variable++) {
        const char *text = lookup(data, variable->name);
        if (text && text[0] && !variable->parse(settings, text) && !bad)
            bad = variable;
    }
    return bad;
}
