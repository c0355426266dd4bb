/* sampler_record.h: writing and reading the records of proto/sampler.h. */
#pragma once

#include "base/bytes.h"
#include "proto/sampler.h"

struct sampler_record {
    uint32_t type, pid, tid;
    int64_t time;
    uint64_t value;
    struct reader data;
};

static inline void sampler_record_write(struct bytes *out, const struct sampler_record *record) {
    const uint64_t fields[] = {record->type, record->pid, record->tid, (uint64_t)record->time,
                               record->value};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        bytes_add_unsigned(out, fields[i]);
    bytes_add_sized(out, record->data.at, reader_left(&record->data));
}

static inline struct sampler_record sampler_record_read(struct reader *in) {
    struct sampler_record record;
    record.type = (uint32_t)reader_at_most(in, INT32_MAX);
    record.pid = (uint32_t)reader_at_most(in, INT32_MAX);
    record.tid = (uint32_t)reader_at_most(in, INT32_MAX);
    record.time = (int64_t)reader_at_most(in, INT64_MAX);
    record.value = reader_unsigned(in);
    record.data = reader_sized(in);
    return record;
}
