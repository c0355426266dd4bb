/* witness.h: follows the sampled processes and threads through the kernel's records, and at once
 * looks up what would be gone later: commands, ids in other namespaces, and mapped files. */
#pragma once

#include "sample/code_files.h"
#include "sample/perf_rings.h"

/* Notices are feed records, but a FEED_SAMPLE's data is still the kernel's. These two are not
 * passed on. */
enum {
    NOTICE_MAPPING = FEED_TYPES, /* data: a struct mapping */
    NOTICE_FORK,                 /* value: the pid whose mappings it starts with */
};

struct witness;

/* Appends its notices to @notices. It begins with what the process has already, as of @time. */
struct witness *witness_new(const struct sampling_settings *settings, struct code_files *files,
                            struct bytes *notices, int64_t time);
void witness_free(struct witness *witness);
/* @data is the witness. */
void witness_take(void *data, const struct perf_record *record);
/* Records were lost between the two times. */
void witness_lose(struct witness *witness, uint64_t count, int64_t since, int64_t time);
/* Whether every process has ended. */
bool witness_is_done(const struct witness *witness);
