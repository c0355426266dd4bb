/* spall's version 3: blocks of one row's begins and ends, in ns from the first run's start. */
#include "export/timeline/timeline.h"

enum { MAGIC = 0x0BADF00D, VERSION = 3, BLOCK_HEAD_BYTES = 20, MAX_TEXT = 255 };
enum { RECORD_BEGIN = 3, RECORD_END = 4, RECORD_PROCESS_NAME = 8, RECORD_THREAD_NAME = 9 };

struct spall_writer {
    struct bytes *out;
    int64_t origin;
    const struct timeline_row *row; /* whose block is the last in @out */
    size_t block, block_end;
};

static void add_little_endian(struct bytes *out, uint64_t value, size_t bytes) {
    bytes_add(out, &(uint64_t){GUINT64_TO_LE(value)}, bytes);
}

static uint8_t fitting_length(const char *text) {
    size_t length = strnlen(text, MAX_TEXT);
    while ((text[length] & 0xc0) == 0x80)
        length--;
    return (uint8_t)length;
}

/* A block cannot grow once its head has been flushed. */
static void open_record(struct spall_writer *spall, const struct timeline_row *row, uint8_t type) {
    if (row != spall->row || spall->out->length != spall->block_end) {
        spall->row = row;
        spall->block = spall->out->length;
        add_little_endian(spall->out, 0, 4);
        add_little_endian(spall->out, (uint64_t)row->tid, 4);
        add_little_endian(spall->out, (uint64_t)row->owner->pid, 4);
        add_little_endian(spall->out, 0, 8);
    }
    bytes_add_byte(spall->out, type);
}

static void close_record(struct spall_writer *spall) {
    spall->block_end = spall->out->length;
    uint32_t size = GUINT32_TO_LE(spall->block_end - spall->block - BLOCK_HEAD_BYTES);
    memcpy(spall->out->data + spall->block, &size, sizeof(size));
}

static void write_name(struct spall_writer *spall, const struct timeline_row *row, uint8_t type,
                       const char *name) {
    open_record(spall, row, type);
    bytes_add_byte(spall->out, fitting_length(name));
    bytes_add(spall->out, name, fitting_length(name));
    close_record(spall);
}

static void add_process(void *data, const struct timeline_process *process) {
    (void)data, (void)process;
}

static void add_row(void *data, struct timeline_row *row) {
    write_name(data, row, RECORD_PROCESS_NAME, row->owner->process->name);
    write_name(data, row, RECORD_THREAD_NAME, row->name);
}

static void begin(void *data, struct timeline_row *row, int64_t time, const struct site *site) {
    struct spall_writer *spall = data;
    uint8_t length = fitting_length(site->name);
    open_record(spall, row, RECORD_BEGIN);
    add_little_endian(spall->out, (uint64_t)MAX(time - spall->origin, 0), 8);
    bytes_add(spall->out, (const uint8_t[]){length, 0}, 2);
    bytes_add(spall->out, site->name, length);
    close_record(spall);
}

static void end(void *data, struct timeline_row *row, int64_t time, const struct zone *zone) {
    (void)zone;
    struct spall_writer *spall = data;
    open_record(spall, row, RECORD_END);
    add_little_endian(spall->out, (uint64_t)MAX(time - spall->origin, 0), 8);
    close_record(spall);
}

static int write_file(struct export_job *job, struct error *err) {
    static const struct timeline_writer writer = {add_process, add_row, begin, end};
    const struct run *run = job->catalog->runs->pdata[0];
    struct spall_writer spall = {.out = &job->output->pending, .origin = run->start};
    const uint64_t one_ns_as_a_double = UINT64_C(0x3ff0000000000000);
    const uint64_t header[] = {MAGIC, VERSION, one_ns_as_a_double, 0};
    for (size_t i = 0; i < G_N_ELEMENTS(header); i++)
        add_little_endian(spall.out, header[i], 8);
    return timeline_write(job, &writer, &spall, err);
}

const struct exporter exporter_spall = {
    .name = "spall",
    .summary = "a timeline of slices only, for the spall viewer",
    .write = write_file,
    .is_binary = true,
};
