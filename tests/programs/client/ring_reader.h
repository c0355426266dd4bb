/* ring_reader.h: stands in for the daemon, on the client's own mapping so that ThreadSanitizer sees
 * both ends. It checks every record, and fails the program at the first that is wrong. */
#pragma once

#include "client/core/process/process.h"

struct ring_tally {
    uint64_t stored[ARENA_LOSS_KINDS]; /* zones, plots and messages */
    uint64_t threads, late_ends;
    uint64_t blocks_seen, blocks_reused, blocks_stolen;
};

/* A message is this many bytes of this letter, and carries its number as its colour. */
static inline size_t ring_message_length(uint64_t number) {
    return number * 37 % 700;
}

static inline char ring_message_letter(uint64_t number) {
    return (char)('a' + number % 26);
}

/* Reads and commits all that is published. One thread at a time. */
void ring_read(struct process *process, struct ring_tally *tally);
/* Requires that each ring's thread has ended. */
void ring_check_ended(void);
