/* code_reader.h: between the sampler and its child that reads ELF files, which holds no capability
 * and may crash or hang without harm. Each request is one packet, and so is each reply. */
#pragma once

#include "sample/perf_rings.h"

#define CODE_READER_WORD "read-code"

enum { CODE_REPLY_BYTES = 96 << 10, CODE_MAX_INLINED = 32, CODE_MAX_TEXT_BYTES = 1024 };

struct code_request {
    enum {
        CODE_ROOT, /* with the descriptor of the next file's root; no reply */
        CODE_OPEN, /* with the file's, and its path after this; the reply is 1 and its build id */
        CODE_DESCRIBE, /* the reply is a struct unwind_rule, then the frames, innermost first: a
                          sized name, a sized file and a line. The last is the one not inlined. */
    } kind;
    uint32_t file; /* they are numbered from 0 as they are opened */
    uint64_t offset;
};

enum { BASE_FRAME = CPU_REGISTERS, BASE_NONE };

/* A register's value plus an offset, or what is stored there. */
struct value_rule {
    uint8_t base, target;
    bool is_stored;
    int32_t offset;
};

/* How to find the caller's registers. Those not listed stay as they are. */
struct unwind_rule {
    struct value_rule frame; /* its canonical address; the base is BASE_NONE if that is unknown */
    bool is_signal;          /* so the next address is not a return address */
    uint8_t return_register, count;
    struct value_rule saved[CPU_REGISTERS];
};

/* Serves the socket that is its standard input. */
int code_reader_main(void);
