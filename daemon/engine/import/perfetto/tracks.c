/* Track descriptors, which may come before or after their events. */
#include "import/perfetto/parser.h"

#include "base/map.h"

#include <inttypes.h>

// clang-format off
enum { TRACK_UUID = 1, TRACK_NAME = 2, TRACK_OF_PROCESS = 3, TRACK_OF_THREAD = 4, TRACK_PARENT = 5,
       TRACK_OF_COUNTER = 8, TRACK_STATIC_NAME = 10, TRACK_ATRACE_NAME = 13 };
enum { OWNER_PID = 1, PROCESS_ARGUMENT = 2, THREAD_TID = 2, THREAD_NAME = 5, PROCESS_NAME = 6 };
enum { COUNTER_BUILT_IN = 1, COUNTER_UNIT = 3, COUNTER_MULTIPLIER = 4, COUNTER_IS_INCREMENTAL = 5,
       COUNTER_UNIT_NAME = 6 };
enum { BUILT_IN_THREAD_TIME = 1, BUILT_IN_INSTRUCTIONS = 2, COUNTS_NS = 1, COUNTS_BYTES = 3 };
// clang-format on

enum { MAX_ANCESTORS = 32, BYTES_OF_A_TRACK = 512 };

void perfetto_track_free(void *track) {
    g_free(((struct described_track *)track)->name);
    g_free(((struct described_track *)track)->unit);
    g_free(track);
}

struct described_track *perfetto_track(struct perfetto_parser *perfetto, uint64_t uuid) {
    struct described_track *track = map_get(perfetto->machine->tracks, uuid);
    if (G_UNLIKELY(!track)) {
        map_set(perfetto->machine->tracks, uuid, track = g_new0(struct described_track, 1));
        perfetto_charge(perfetto, BYTES_OF_A_TRACK);
    }
    return track;
}

struct import_track *perfetto_use_track(struct perfetto_parser *perfetto,
                                        struct described_track *track) {
    if (G_UNLIKELY(!track->track))
        track->track = track->thread ? track->thread : import_state_new_track(perfetto->state);
    return track->track;
}

struct import_process *perfetto_process(struct perfetto_parser *perfetto, int64_t pid) {
    return import_state_process(perfetto->state,
                                (struct foreign_id){pid, .machine = perfetto->machine->id});
}

static struct import_process *owner_of(struct perfetto_parser *perfetto, struct reader message) {
    return perfetto_process(perfetto, (int64_t)wire_find(message, OWNER_PID).value);
}

struct import_process *perfetto_describe_process(struct perfetto_parser *perfetto,
                                                 struct reader message) {
    struct import_process *process = owner_of(perfetto, message);
    CLEANUP(bytes_clear) struct bytes command = {0};
    for (struct wire_field field; wire_next(&message, &field);) {
        struct text text = wire_text(field);
        if (field.number == PROCESS_NAME || (field.number == PROCESS_ARGUMENT && !process->name))
            import_set_name(&process->name, text);
        if (field.number == PROCESS_ARGUMENT) {
            bytes_add(&command, " ", command.length > 0);
            bytes_add(&command, text.bytes, text.length);
        }
    }
    import_set_name(&process->command, text_of_bytes(&command));
    return process;
}

struct import_track *perfetto_describe_thread(struct perfetto_parser *perfetto,
                                              struct sequence *sequence, struct reader message) {
    sequence->process = owner_of(perfetto, message);
    struct import_track *thread =
        import_state_thread(perfetto->state, sequence->process,
                            (struct foreign_id){(int64_t)wire_find(message, THREAD_TID).value});
    import_set_name(&thread->name, wire_text(wire_find(message, THREAD_NAME)));
    return thread;
}

static void describe_counter(struct described_track *track, struct reader message) {
    uint64_t built_in = wire_find(message, COUNTER_BUILT_IN).value,
             unit = wire_find(message, COUNTER_UNIT).value;
    track->is_counter = true;
    track->is_incremental = wire_find(message, COUNTER_IS_INCREMENTAL).value;
    track->multiplier = (int64_t)wire_find(message, COUNTER_MULTIPLIER).value;
    if (!track->name)
        import_set_name(&track->name,
                        text_of(built_in == BUILT_IN_THREAD_TIME    ? "thread_time"
                                : built_in == BUILT_IN_INSTRUCTIONS ? "thread_instruction_count"
                                                                    : ""));
    import_set_name(&track->unit,
                    text_of(unit == COUNTS_NS || built_in == BUILT_IN_THREAD_TIME ? "ns"
                            : unit == COUNTS_BYTES                                ? "bytes"
                                                                                  : ""));
    import_set_name(&track->unit, wire_text(wire_find(message, COUNTER_UNIT_NAME)));
}

void perfetto_describe_track(struct perfetto_parser *perfetto, struct sequence *sequence,
                             struct reader message) {
    struct described_track *track = perfetto_track(perfetto, wire_find(message, TRACK_UUID).value);
    track->is_described = true;
    for (struct wire_field field; wire_next(&message, &field);)
        if (field.number == TRACK_NAME || field.number == TRACK_STATIC_NAME ||
            field.number == TRACK_ATRACE_NAME)
            import_set_name(&track->name, wire_text(field));
        else if (field.number == TRACK_PARENT)
            track->parent = field.value;
        else if (field.number == TRACK_OF_PROCESS)
            track->process = perfetto_describe_process(perfetto, field.bytes);
        else if (field.number == TRACK_OF_THREAD)
            track->thread = perfetto_describe_thread(perfetto, sequence, field.bytes);
        else if (field.number == TRACK_OF_COUNTER)
            describe_counter(track, field.bytes);
}

/* Returns @track or its nearest ancestor that describes a thread or a process, or NULL. */
static const struct described_track *find_owner(const struct perfetto_parser *perfetto,
                                                const struct described_track *track) {
    for (int step = 0; track && step < MAX_ANCESTORS; step++) {
        if (track->thread || track->process)
            return track;
        track = track->parent ? map_get(perfetto->machine->tracks, track->parent) : NULL;
    }
    return NULL;
}

/* A plot is identified by its name within a process, so a thread's counter has the tid in its
 * name. */
uint32_t perfetto_counter_site(struct perfetto_parser *perfetto, struct described_track *track) {
    if (G_LIKELY(track->site))
        return track->site;
    const struct described_track *owner = find_owner(perfetto, track);
    g_autoptr(GString) name = g_string_new(track->name ? track->name : "(no name)");
    if (owner && owner->thread)
        g_string_append_printf(name, " (tid %" PRId64 ")", owner->thread->tid);
    return track->site = import_state_site(
               perfetto->state,
               &(struct site_source){.name = text_of(name->str),
                                     .unit = text_of(track->unit ? track->unit : "")});
}

static void place_track(struct perfetto_parser *perfetto, const struct described_track *described) {
    const struct described_track *owner = find_owner(perfetto, described);
    struct import_track *track = described->track, *thread = owner ? owner->thread : NULL;
    struct import_track *home = described->thread ? described->thread : track;
    if (!home->name && described->name)
        import_set_name(&home->name, text_of(described->name));
    if (track->process)
        return;
    track->process = thread  ? thread->process
                     : owner ? owner->process
                             : perfetto_process(perfetto, 0);
    /* A track whose descriptor was lost is most likely a thread. */
    track->is_async = described->is_described && !described->thread;
    if (described->thread || described->is_counter || (track->is_async && !described->name))
        track->host = thread ? thread : import_state_own_track(perfetto->state, track->process);
}

void perfetto_place_tracks(struct perfetto_parser *perfetto) {
    MAP_FOR_EACH(const struct described_track, described, perfetto->machine->tracks)
        if (described->track)
            place_track(perfetto, described);
}
