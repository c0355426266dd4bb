/* settings.h: what the environment asks for, read once. A value that cannot be read leaves the
 * default, since the client prints nothing; `profctl record` refuses such values. */
#pragma once

#include "proto/arena.h"
#include "proto/folder.h"

struct settings {
    bool enabled;
    bool waits_when_full;
    bool wants_monotonic_clock;
    bool reserves_for_all; /* and not for real-time threads alone */
    uint64_t memory_bytes;
    uint64_t reserve_bytes;
    uint64_t min_duration_ns;
    uint64_t run_token;
    char switched_off[ARENA_RULES_BYTES]; /* patterns, with commas between them */
    char labels[ARENA_LABELS_BYTES];
    char folder[FOLDER_BYTES]; /* empty unless PROFD_DIR names one */
    char user_folder[FOLDER_BYTES];
};

extern struct settings settings;

void settings_read(void);
