/* perf_rings.h: the kernel's side of sampling: perf events on a process's threads, which their
 * children inherit, and a ring for each CPU.
 *
 * Where it is allowed, a second set of events takes a sample whenever a thread leaves its CPU.
 * Those have rings of their own, so they crowd out no other record. They are paused when they come
 * too often, so a program that switches very often pays for few of them. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "sample/sampler_record.h"
#include "symbols/unwind_rule.h"

#include <linux/perf_event.h>

#if defined(__x86_64__)
enum { REGISTER_FP = 6, REGISTER_SP = 7 };
#else
enum { REGISTER_FP = 29, REGISTER_SP = 31 };
#endif

/* The registers have DWARF's numbers. */
struct stack_copy {
    uint64_t registers[CPU_REGISTERS];
    struct reader bytes; /* from the stack pointer up */
};

/* For a sample in the kernel, this describes where the thread entered the kernel. */
struct raw_sample {
    bool is_in_kernel;
    uint64_t address;    /* 0 if it is unknown */
    struct reader chain; /* 64-bit return addresses, by frame pointers, innermost first */
    bool has_all_registers;
    struct stack_copy stack;
    bool has_unknown_registers; /* all but the stack pointer are given as 0 */
};

struct perf_record {
    struct perf_event_header header;
    uint32_t pid, tid, cpu;
    uint32_t origin; /* the thread on which its event was opened */
    int64_t time;
    struct reader body;  /* what is particular to its type */
    bool is_leaving_cpu; /* a sample that was taken at a context switch, and not by the timer */
};

struct perf_rings;

/* If the kernel refuses, the error names the setting or capability that would let it. */
int perf_rings_new(struct perf_rings **out, const struct sampling_settings *settings,
                   struct error *err);
void perf_rings_free(struct perf_rings *rings);
DEFINE_CLEANUP(struct perf_rings *, perf_rings_free)
/* If not, a tick of the timer that falls in the kernel brings no sample. */
bool perf_rings_sample_kernel(const struct perf_rings *rings);
/* Until a ring is filling, @fd is readable, or the time is up. */
void perf_rings_wait(struct perf_rings *rings, int fd, int timeout_ms);
/* Passes the records up to @until to @take, in time order. @until must be in the past. Returns how
 * many records the kernel has dropped since the last call. */
uint64_t perf_rings_read(struct perf_rings *rings, int64_t until,
                         void (*take)(void *data, const struct perf_record *record), void *data);
/* An empty @body stands for a sample in the kernel of which nothing more is known. */
void perf_parse_sample(struct reader body, const struct sampling_settings *settings,
                       struct raw_sample *out);
