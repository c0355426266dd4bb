#include "client/core/unwind/eh_frame.h"

enum {
    ENCODED_WIDTH_MASK = 0x07,
    ENCODED_LEB128 = 0x01,
    ENCODED_SIGNED = 0x08,
    ENCODED_BASE_MASK = 0x70,
    ENCODED_FROM_HERE = 0x10,
    ENCODED_AS_ENTRY = 0x3b, /* four signed bytes, from the start of .eh_frame_hdr */
};

static uintptr_t read_encoded(struct eh_reader *in, unsigned encoding) {
    uintptr_t base = (encoding & ENCODED_BASE_MASK) == ENCODED_FROM_HERE ? in->at : 0;
    unsigned width = encoding & ENCODED_WIDTH_MASK;
    if (width == ENCODED_LEB128)
        return base + eh_read_leb128(in, encoding & ENCODED_SIGNED);
    return base + eh_read_fixed(in, width == 2 ? 2 : width == 3 ? 4 : 8, encoding & ENCODED_SIGNED);
}

static struct eh_reader take_record(struct eh_reader *in) {
    return eh_take(in, eh_read_fixed(in, 4, false));
}

/* Sets *@encoding to that of its FDEs' addresses. It refuses the kinds of CIE, without a leading
 * 'z', that compilers no longer make. */
static bool read_cie(struct eh_reader in, struct eh_function *out, unsigned *encoding) {
    in = take_record(&in);
    uint64_t id = eh_read_fixed(&in, 4, false), version = eh_read_fixed(&in, 1, false);
    struct eh_reader letters = in;
    while (eh_read_fixed(&in, 1, false))
        continue;
    if (id || (version != 1 && version != 3) || eh_read_fixed(&letters, 1, false) != 'z')
        return false;
    out->code_factor = eh_read_leb128(&in, false);
    out->data_factor = eh_read_leb128(&in, true);
    out->return_register = version == 1 ? eh_read_fixed(&in, 1, false) : eh_read_leb128(&in, false);
    struct eh_reader arguments = eh_take(&in, eh_read_leb128(&in, false));
    out->common = in;
    out->is_signal_frame = out->has_personality = out->has_handler_table = false;
    *encoding = 0;
    for (uint64_t letter; (letter = eh_read_fixed(&letters, 1, false));) {
        out->has_personality |= letter == 'P';
        out->has_handler_table |= letter == 'L';
        if (letter == 'R')
            *encoding = (unsigned)eh_read_fixed(&arguments, 1, false);
        else if (letter == 'L')
            eh_take(&arguments, 1);
        else if (letter == 'P')
            read_encoded(&arguments, (unsigned)eh_read_fixed(&arguments, 1, false));
        else if (letter == 'S')
            out->is_signal_frame = true;
    }
    return !arguments.broken;
}

/* False for a record that is no FDE. */
static bool read_fde(struct eh_reader bounds, uintptr_t address, struct eh_function *out) {
    struct eh_reader in = eh_reader_at(bounds, address);
    in = take_record(&in);
    uintptr_t body = in.at, cie_distance = eh_read_fixed(&in, 4, false);
    unsigned encoding;
    if (!cie_distance || !read_cie(eh_reader_at(bounds, body - cie_distance), out, &encoding))
        return false;
    out->start = read_encoded(&in, encoding);
    out->end = out->start + read_encoded(&in, encoding & ~ENCODED_BASE_MASK);
    eh_take(&in, eh_read_leb128(&in, false));
    out->own = in;
    return !in.broken;
}

struct eh_index eh_index_from_header(struct eh_reader bounds, uintptr_t header) {
    struct eh_reader in = eh_reader_at(bounds, header);
    uint64_t first = eh_read_fixed(&in, 4, false); /* a version, and three encodings */
    if ((first & 0xff) != 1 || first >> 24 != ENCODED_AS_ENTRY)
        return (struct eh_index){0};
    read_encoded(&in, first >> 8 & 0xff);
    size_t count = read_encoded(&in, first >> 16 & 0xff);
    if (count > (in.end - in.at) / sizeof(struct eh_entry) || in.at % _Alignof(struct eh_entry))
        return (struct eh_index){0};
    return (struct eh_index){bounds, header, (const struct eh_entry *)in.at, count};
}

/* Returns how many functions there are, and lists them unless @entries is NULL. */
static size_t list_functions(struct eh_reader section, struct eh_entry *entries) {
    size_t count = 0;
    for (struct eh_reader in = section; in.at < in.end; take_record(&in)) {
        struct eh_function function;
        if (!read_fde(section, in.at, &function) || function.start == function.end)
            continue;
        if (entries)
            entries[count] = (struct eh_entry){(int32_t)(function.start - section.at),
                                               (int32_t)(in.at - section.at)};
        count++;
    }
    return count;
}

size_t eh_index_count(struct eh_reader section) {
    return list_functions(section, NULL);
}

/* A Shell sort, because qsort() may call malloc(). */
static void sort_entries(struct eh_entry *entries, size_t count) {
    for (size_t gap = count; gap > 1;) {
        gap = gap < 5 ? 1 : gap * 5 / 11;
        for (size_t i = gap; i < count; i++) {
            struct eh_entry entry = entries[i];
            size_t place = i;
            for (; place >= gap && entries[place - gap].start > entry.start; place -= gap)
                entries[place] = entries[place - gap];
            entries[place] = entry;
        }
    }
}

struct eh_index eh_index_build(struct eh_reader section, struct eh_entry *entries) {
    size_t count = list_functions(section, entries);
    sort_entries(entries, count);
    return (struct eh_index){section, section.at, entries, count};
}

bool eh_index_at(const struct eh_index *index, size_t place, struct eh_function *out) {
    return read_fde(index->bounds, index->base + (uintptr_t)index->entries[place].fde, out);
}

bool eh_index_find(const struct eh_index *index, uintptr_t address, struct eh_function *out) {
    intptr_t offset = (intptr_t)(address - index->base);
    size_t after = 0;
    for (size_t end = index->count; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (index->entries[middle].start <= offset)
            after = middle + 1;
        else
            end = middle;
    }
    return after > 0 && eh_index_at(index, after - 1, out) && address >= out->start &&
           address < out->end;
}
