/* eh_frame.h: finding a function's entry in unwind tables, in the formats of the Linux Standard
 * Base, "Exception Frames". It reads only within the bounds that it is given. */
#pragma once

#include "client/core/unwind/eh_reader.h"

#include <stddef.h>

struct eh_function {
    uintptr_t start, end;
    struct eh_reader common, own; /* the instructions of its CIE, and of its FDE */
    uint64_t code_factor, data_factor, return_register;
    bool is_signal_frame;
    bool has_personality, has_handler_table; /* compilers give a function both, or neither */
};

/* As in .eh_frame_hdr: both are offsets from the index's base, and entries are sorted by start. */
struct eh_entry {
    int32_t start, fde;
};

struct eh_index {
    struct eh_reader bounds;
    uintptr_t base;
    const struct eh_entry *entries;
    size_t count;
};

/* The index that the linker made. It is empty if the header has none. */
struct eh_index eh_index_from_header(struct eh_reader bounds, uintptr_t header);
/* These make an index of a whole .eh_frame section, in room for as many entries as were counted. */
size_t eh_index_count(struct eh_reader section);
struct eh_index eh_index_build(struct eh_reader section, struct eh_entry *entries);
bool eh_index_at(const struct eh_index *index, size_t place, struct eh_function *out);
bool eh_index_find(const struct eh_index *index, uintptr_t address, struct eh_function *out);
