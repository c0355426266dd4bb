/* eh_reader.h: reading the numbers of unwind tables and stacks, within bounds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A range of memory. A read past its end gives 0, and leaves it empty and broken. */
struct eh_reader {
    uintptr_t at, end;
    bool broken;
};

/* The part of @bounds from @address on; broken if @address is outside. */
static inline struct eh_reader eh_reader_at(struct eh_reader bounds, uintptr_t address) {
    if (address < bounds.at || address >= bounds.end)
        return (struct eh_reader){.broken = true};
    return (struct eh_reader){address, bounds.end};
}

static inline struct eh_reader eh_take(struct eh_reader *in, uint64_t bytes) {
    if (bytes > in->end - in->at)
        return *in = (struct eh_reader){.broken = true};
    in->at += bytes;
    return (struct eh_reader){in->at - bytes, in->at, in->broken};
}

/* Little-endian, as the machine is. */
static inline uint64_t eh_read_fixed(struct eh_reader *in, unsigned bytes, bool is_signed) {
    struct eh_reader part = eh_take(in, bytes);
    uint64_t number = 0, sign = is_signed ? UINT64_C(1) << (8 * bytes - 1) : 0;
    if (part.at)
        __builtin_memcpy(&number, (const void *)part.at, bytes);
    return (number ^ sign) - sign;
}

static inline uint64_t eh_read_leb128(struct eh_reader *in, bool is_signed) {
    uint64_t number = 0, shift = 0, byte;
    do {
        byte = eh_read_fixed(in, 1, false);
        number |= shift < 64 ? (byte & 0x7f) << shift : 0;
        shift += 7;
    } while (byte & 0x80);
    return is_signed && byte & 0x40 && shift < 64 ? number | UINT64_MAX << shift : number;
}
