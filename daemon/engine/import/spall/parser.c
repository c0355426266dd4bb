/* spall's versions 1 and 3: a flat run of records, and blocks of one thread's records. */
#include "import/common/wire.h"
#include "import/parsers.h"

#include <inttypes.h>
#include <math.h>

enum { MAGIC = 0x0BADF00D, HEADER_BYTES = 32, BLOCK_HEAD_BYTES = 20, MAX_RECORD_BYTES = 530 };
enum { RECORD_BEGIN = 3, RECORD_END = 4, RECORD_PROCESS_NAME = 8, RECORD_THREAD_NAME = 9 };

struct spall_parser {
    struct source *source;
    struct import_state *state;
    uint64_t version;
    long double tick_ns;
    struct import_track *thread;
    uint64_t pid, tid;
    struct args args;
};

/* Writers often count a literal's terminator. */
static struct text read_text(struct reader *in, uint64_t length) {
    struct reader part = reader_take(in, length);
    return (struct text){(const char *)part.at, strnlen((const char *)part.at, reader_left(&part))};
}

static void choose_thread(struct spall_parser *spall, uint64_t pid, uint64_t tid) {
    if (spall->thread && spall->pid == pid && spall->tid == tid)
        return;
    struct import_process *process =
        import_state_process(spall->state, (struct foreign_id){(int64_t)(spall->pid = pid)});
    spall->thread = import_state_thread(spall->state, process,
                                        (struct foreign_id){(int64_t)(spall->tid = tid)});
}

static void read_edge(struct spall_parser *spall, struct reader *in, bool begins) {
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
    struct import_event event = {.kind = begins ? IMPORT_BEGIN : IMPORT_END};
    if (!(fabsl(ns) < 1e30L)) {
        spall->state->counts[SKIPPED_TIMES]++;
        return;
    }
    args_reset(&spall->args);
    if (arguments.length)
        args_add_string(&spall->args, arguments);
    if (import_state_set_time(spall->state, &event, fabsl(ns) < 9e18L ? llrintl(ns) : (__int128)ns,
                              0))
        import_state_add_named(spall->state, spall->thread, &event,
                               &(struct site_source){.name = name}, &spall->args);
}

/* Returns its length, or 0 if the reading must stop. */
static size_t read_record(struct spall_parser *spall, uint64_t block_left) {
    struct reader all = source_peek(spall->source, MAX_RECORD_BYTES);
    struct reader in = reader_of(all.at, MIN(reader_left(&all), block_left));
    uint64_t type = wire_fixed(&in, 1);
    int64_t offset = spall->source->offset;
    if (type == RECORD_BEGIN || type == RECORD_END) {
        read_edge(spall, &in, type == RECORD_BEGIN);
    } else if (spall->version == 3 && (type == RECORD_PROCESS_NAME || type == RECORD_THREAD_NAME)) {
        struct text name = read_text(&in, wire_fixed(&in, 1));
        import_set_name(type == RECORD_THREAD_NAME ? &spall->thread->name
                                                   : &spall->thread->process->name,
                        name);
    } else if (!in.broken) {
        import_state_stop(spall->state,
                          "is broken at byte %" PRId64 ": no record has type %" PRIu64, offset,
                          type);
        return 0;
    }
    if (in.broken) {
        import_state_stop(spall->state,
                          block_left > reader_left(&all)
                              ? "is cut short in the record at byte %" PRId64
                              : "is broken at byte %" PRId64 ": a record overruns its block",
                          offset);
        return 0;
    }
    source_skip(spall->source, (size_t)(in.at - all.at));
    return (size_t)(in.at - all.at);
}

static bool read_block(struct spall_parser *spall) {
    struct reader in = source_peek(spall->source, BLOCK_HEAD_BYTES);
    if (reader_left(&in) < BLOCK_HEAD_BYTES) {
        import_state_stop(spall->state, "is cut short in the block at byte %" PRId64,
                          spall->source->offset);
        return false;
    }
    uint64_t left = wire_fixed(&in, 4), tid = wire_fixed(&in, 4), pid = wire_fixed(&in, 4);
    source_skip(spall->source, BLOCK_HEAD_BYTES);
    if (left > 0)
        choose_thread(spall, pid, tid);
    for (size_t length; left > 0; left -= length)
        if (import_state_has_failed(spall->state) || !(length = read_record(spall, left)))
            return false;
    return true;
}

static bool recognises(struct reader head) {
    return wire_fixed(&head, 8) == MAGIC;
}

static void read_file(struct source *source, struct import_state *state) {
    struct reader header = source_peek(source, HEADER_BYTES);
    wire_fixed(&header, 8);
    struct spall_parser spall = {source, state, wire_fixed(&header, 8)};
    double unit = wire_double(wire_fixed(&header, 8));
    wire_fixed(&header, 8);
    if (header.broken)
        import_state_refuse(state, "is cut short in its spall header");
    else if (spall.version != 1 && spall.version != 3)
        import_state_refuse(state, "has spall format %" PRIu64 ", and profd reads formats 1 and 3",
                            spall.version);
    else if (!(unit > 0) || isinf(unit))
        import_state_refuse(state, "has a time unit of %g in its spall header", unit);
    else
        source_skip(source, HEADER_BYTES);
    spall.tick_ns = spall.version == 1 ? unit * 1000.0L : unit;
    for (bool goes_on = true; goes_on && !import_state_has_failed(state);) {
        struct reader rest = source_peek(source, 1);
        goes_on = reader_left(&rest) > 0 &&
                  (spall.version == 1 ? read_record(&spall, UINT64_MAX) > 0 : read_block(&spall));
    }
    args_clear(&spall.args);
}

const struct parser parser_spall = {"spall", recognises, read_file};
