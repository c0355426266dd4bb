/* process_tracker.h: follows the sampled processes and threads through the kernel's records, and at
 * once looks up what would be gone later: commands, ids in other namespaces, and mapped files. */
#pragma once

#include "sample/mapped_files.h"
#include "sample/perf_rings.h"

/* Notices are sampler records, but their stacks are still the kernel's samples. These are not
 * passed on. */
enum {
    NOTICE_MAPPING = SAMPLER_TYPES, /* data: a struct mapping */
    NOTICE_FORK,                    /* value: the pid whose mappings it starts with */
    NOTICE_PERF_MAP,                /* value: a struct perf_map, for the reader to free */
    NOTICE_BLOCKED_THREAD,          /* a SAMPLER_STATE whose data is from blocked_thread_copy() */
};

struct process_tracker;

/* Appends its notices to @notices. It begins with what the process has already, as of @time. With
 * @infers_kernel, it adds the samples that the kernel leaves out; see missed_ticks.h. */
struct process_tracker *process_tracker_new(const struct sampling_settings *settings,
                                            struct mapped_files *files, struct bytes *notices,
                                            int64_t time, bool infers_kernel);
void process_tracker_free(struct process_tracker *process_tracker);
/* @data is the process tracker. */
void process_tracker_take(void *data, const struct perf_record *record);
/* Records were lost between the two times. */
void process_tracker_lose(struct process_tracker *process_tracker, uint64_t count, int64_t since,
                          int64_t time);
/* Every record up to @time has been taken. Now and then, this copies the stacks of threads that are
 * blocked and have none yet. */
void process_tracker_look_at_blocked(struct process_tracker *process_tracker, int64_t time);
/* Every record up to @time has been taken. */
void process_tracker_advance(struct process_tracker *process_tracker, int64_t time);
/* Whether every process has ended. */
bool process_tracker_is_done(const struct process_tracker *process_tracker);
