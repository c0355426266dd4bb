/* sampler.h: between the sampler, which is `profd --sampler`, and whoever starts it.
 *
 * Its standard input is a SOCK_SEQPACKET socket, the connection. Its first packet is a struct
 * sampler_status. Each later one has whole records: five varints (a sampler_type, pid, tid, time
 * and value), then sized data. The daemon sends a 64-bit serial number to ask for all that has
 * happened, and closes the connection to stop the sampler. */
#pragma once

#include <stdbool.h>

#define SAMPLER_FLAG "--sampler"

enum { SAMPLER_VERSION = 1, SAMPLER_PACKET_BYTES = 128 << 10 };
enum { SAMPLING_USUAL_HZ = 1000, SAMPLING_MAX_HZ = 50000 };
/* SAMPLING_FITTED_STACK is not a size: it asks for as much as suits the rate and the kernel's
 * buffers. */
enum { SAMPLING_FITTED_STACK = 1, SAMPLING_MAX_STACK_BYTES = 63 << 10 };

struct sampling_settings {
    int pid, hz;
    int stack_bytes; /* to copy for DWARF unwinding; 0 follows only frame pointers */
    bool switches, from_exec;
};

struct sampler_status {
    int failure; /* 0, or -errno with: */
    char why[512];
};

enum sampler_type {
    SAMPLER_FRAMES,      /* data: a blob of stack frames, numbered within the connection */
    SAMPLER_PROCESS,     /* value: its inner pid << 32 | uid; data: its name, a NUL, its command */
    SAMPLER_PROCESS_END, /* value: 1 if by exec */
    SAMPLER_THREAD,      /* value: its tid in its own namespace */
    SAMPLER_THREAD_NAME, /* data */
    SAMPLER_THREAD_END,
    SAMPLER_SAMPLE, /* data: as an EVENT_SAMPLE's text */
    SAMPLER_STATE,  /* value: the CPU * CPU_STATES + a cpu_state; data: a wait's stack, if any */
    SAMPLER_LOSS,   /* value: how many records of any thread, since the last SAMPLER_UNTIL */
    SAMPLER_UNTIL,  /* all up to this time has been sent; value: the last serial number heard */
    SAMPLER_TYPES,
};
