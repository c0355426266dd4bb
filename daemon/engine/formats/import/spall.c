/* spall's versions 1 and 3: a flat run of records, and blocks of one thread's records. */
#include "formats/import/parsers.h"
#include "formats/import/wire.h"

#include <inttypes.h>
#include <math.h>

enum { MAGIC = 0x0BADF00D, HEADER_BYTES = 32, BLOCK_HEAD_BYTES = 20, MAX_RECORD_BYTES = 530 };
enum { RECORD_BEGIN = 3, RECORD_END = 4, RECORD_PROCESS_NAME = 8, RECORD_THREAD_NAME = 9 };

struct spall {
    struct source *source;
    struct intake *intake;
    uint64_t version;
    long double tick_ns;
    struct intake_track *thread;
    uint64_t pid, tid;
    struct details details;
};

/* Writers often count a literal's terminator. */
static struct text read_text(struct reader *in, uint64_t length) {
    struct reader part = reader_take(in, length);
    return (struct text){(const char *)part.at, strnlen((const char *)part.at, reader_left(&part))};
}

static void choose_thread(struct spall *spall, uint64_t pid, uint64_t tid) {
    if (spall->thread && spall->pid == pid && spall->tid == tid)
        return;
    struct intake_process *process =
        intake_process(spall->intake, (struct foreign_id){(int64_t)(spall->pid = pid)});
    spall->thread =
        intake_thread(spall->intake, process, (struct foreign_id){(int64_t)(spall->tid = tid)});
}

static void read_edge(struct spall *spall, struct reader *in, bool begins) {
    uint64_t pid = spall->pid, tid = spall->tid;
    if (spall->version == 1) {
        wire_fixed(in, begins); /* a category, always 0 */
        pid = wire_fixed(in, 4);
        tid = wire_fixed(in, 4);
    }
    uint64_t ticks = wire_fixed(in, 8), name_length = wire_fixed(in, begins),
             arguments_length = wire_fixed(in, begins);
    struct text name = read_text(in, name_length), arguments = read_text(in, arguments_length);
    if (in->broken)
        return;
    choose_thread(spall, pid, tid);
    long double ns =
        spall->tick_ns * (spall->version == 1 ? wire_double(ticks) : (long double)ticks);
    struct mark mark = {.kind = begins ? MARK_BEGIN : MARK_END};
    if (!(fabsl(ns) < 1e30L)) {
        spall->intake->counts[SKIPPED_TIMES]++;
        return;
    }
    details_reset(&spall->details);
    if (arguments.length) {
        details_key(&spall->details, text_of("text"));
        details_value(&spall->details, arguments, false);
    }
    if (intake_set_time(spall->intake, &mark, fabsl(ns) < 9e18L ? llrintl(ns) : (__int128)ns, 0))
        intake_add_named(spall->intake, spall->thread, &mark, &(struct site_source){.name = name},
                         &spall->details);
}

/* Returns its length, or 0 if the reading must stop. */
static size_t read_record(struct spall *spall, uint64_t block_left) {
    struct reader all = source_peek(spall->source, MAX_RECORD_BYTES);
    struct reader in = reader_of(all.at, MIN(reader_left(&all), block_left));
    uint64_t type = wire_fixed(&in, 1);
    int64_t offset = spall->source->offset;
    if (type == RECORD_BEGIN || type == RECORD_END) {
        read_edge(spall, &in, type == RECORD_BEGIN);
    } else if (spall->version == 3 && (type == RECORD_PROCESS_NAME || type == RECORD_THREAD_NAME)) {
        struct text name = read_text(&in, wire_fixed(&in, 1));
        intake_name(type == RECORD_THREAD_NAME ? &spall->thread->name
                                               : &spall->thread->process->name,
                    name);
    } else if (!in.broken) {
        intake_stop(spall->intake, "is broken at byte %" PRId64 ": no record has type %" PRIu64,
                    offset, type);
        return 0;
    }
    if (in.broken) {
        intake_stop(spall->intake,
                    block_left > reader_left(&all) ? "is cut short in the record at byte %" PRId64
                                                   : "is broken at byte %" PRId64
                                                     ": a record overruns its block",
                    offset);
        return 0;
    }
    source_skip(spall->source, (size_t)(in.at - all.at));
    return (size_t)(in.at - all.at);
}

static bool read_block(struct spall *spall) {
    struct reader in = source_peek(spall->source, BLOCK_HEAD_BYTES);
    if (reader_left(&in) < BLOCK_HEAD_BYTES) {
        intake_stop(spall->intake, "is cut short in the block at byte %" PRId64,
                    spall->source->offset);
        return false;
    }
    uint64_t left = wire_fixed(&in, 4), tid = wire_fixed(&in, 4), pid = wire_fixed(&in, 4);
    source_skip(spall->source, BLOCK_HEAD_BYTES);
    if (left > 0)
        choose_thread(spall, pid, tid);
    for (size_t length; left > 0; left -= length)
        if (intake_has_failed(spall->intake) || !(length = read_record(spall, left)))
            return false;
    return true;
}

static bool recognises(struct reader head) {
    return wire_fixed(&head, 8) == MAGIC;
}

static void read_file(struct source *source, struct intake *intake) {
    struct reader header = source_peek(source, HEADER_BYTES);
    wire_fixed(&header, 8);
    struct spall spall = {source, intake, wire_fixed(&header, 8)};
    double unit = wire_double(wire_fixed(&header, 8));
    wire_fixed(&header, 8);
    if (header.broken)
        intake_refuse(intake, "is cut short in its spall header");
    else if (spall.version != 1 && spall.version != 3)
        intake_refuse(intake, "has spall format %" PRIu64 ", and profd reads formats 1 and 3",
                      spall.version);
    else if (!(unit > 0) || isinf(unit))
        intake_refuse(intake, "has a time unit of %g in its spall header", unit);
    else
        source_skip(source, HEADER_BYTES);
    spall.tick_ns = spall.version == 1 ? unit * 1000.0L : unit;
    for (bool goes_on = true; goes_on && !intake_has_failed(intake);) {
        struct reader rest = source_peek(source, 1);
        goes_on = reader_left(&rest) > 0 &&
                  (spall.version == 1 ? read_record(&spall, UINT64_MAX) > 0 : read_block(&spall));
    }
    details_clear(&spall.details);
}

const struct parser parser_spall = {"spall", recognises, read_file};
