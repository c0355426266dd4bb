#include "import/common/state.h"

#include "base/map.h"
#include "base/text.h"
#include "import/common/decimal.h"
#include "import/common/notes.h"

#include <errno.h>
#include <stdarg.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MAX_SITES = 1 << 18, MAX_SITE_BYTES = 32 << 20, MAX_NAME_BYTES = 4096 };
enum { OVERFLOW_SITE = 1, FIRST_MADE_UP_ID = 1000000000 };
/* Events are kept from this many consecutive buckets, which cover 18 years. */
enum { TIME_BUCKETS_KEPT = 8 };
#define MAX_TIME (INT64_C(1) << 62)
#define MAX_DURATION (INT64_C(1) << TIME_BUCKET_BITS)

static int compare_numbers(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static int in_file_order(const struct import_event *a, const struct import_event *b, void *data) {
    (void)data;
    return compare_numbers(a->order, b->order);
}

static int by_track(const struct import_event *a, const struct import_event *b, void *data) {
    return a->track != b->track ? compare_numbers(a->track, b->track) : in_file_order(a, b, data);
}

static int outermost_first(const struct import_event *a, const struct import_event *b, void *data) {
    const struct import_track *track = ((const struct import_state *)data)->tracks->pdata[a->track];
    if (a->track != b->track)
        return compare_numbers(a->track, b->track);
    if (a->duration != b->duration)
        return a->duration > b->duration ? -1 : 1;
    return in_file_order(a, b, data) * (track->votes_for_inner_first > 0 ? -1 : 1);
}

static void process_free(void *data) {
    struct import_process *process = data;
    g_free(process->name);
    g_free(process->command);
    g_free(process);
}

static void track_free(void *data) {
    g_free(((struct import_track *)data)->name);
    g_free(data);
}

struct import_state *import_state_new(const char *name, struct spill *spill) {
    struct import_state *state = g_new0(struct import_state, 1);
    state->name = g_utf8_make_valid(name, -1);
    state->processes = g_ptr_array_new_with_free_func(process_free);
    state->tracks = g_ptr_array_new_with_free_func(track_free);
    state->sites = g_array_new(FALSE, TRUE, sizeof(struct site_source));
    g_array_set_size(state->sites, OVERFLOW_SITE + 1);
    g_array_index(state->sites, struct site_source, OVERFLOW_SITE) =
        (struct site_source){OVERFLOW_SITE, text_of("(too many names)")};
    state->processes_by_id = map_new(NULL);
    state->tracks_by_id = map_new(NULL);
    state->sites_by_key = map_new(NULL);
    state->texts = g_string_chunk_new(4096);
    state->spill = spill;
    state->unpaired = sorter_new(spill, in_file_order, NULL);
    state->complete_zones = sorter_new(spill, outermost_first, state);
    state->others = sorter_new(spill, by_track, NULL);
    return state;
}

void import_state_free(struct import_state *state) {
    if (!state)
        return;
    g_free(state->name);
    g_free(state->trouble);
    g_ptr_array_unref(state->processes);
    g_ptr_array_unref(state->tracks);
    g_array_unref(state->sites);
    g_hash_table_unref(state->processes_by_id);
    g_hash_table_unref(state->tracks_by_id);
    g_hash_table_unref(state->sites_by_key);
    g_string_chunk_free(state->texts);
    bytes_clear(&state->decoded);
    bytes_clear(&state->notes);
    sorter_free(state->unpaired);
    sorter_free(state->complete_zones);
    sorter_free(state->others);
    g_free(state);
}

void import_state_stop(struct import_state *state, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!state->trouble)
        state->trouble = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

void import_state_refuse(struct import_state *state, const char *format, ...) {
    if (state->refusal)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *why = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    state->refusal = error_set(&state->why_refused, -EINVAL, "%s %s", state->name, why);
}

uint64_t import_hash(struct text text, uint64_t seed) {
    return XXH3_64bits_withSeed(text.bytes ? text.bytes : "", text.length, seed);
}

/* Cuts to at most @limit bytes, but never inside a UTF-8 character. */
static struct text text_cut(struct text text, size_t limit) {
    if (text.length > limit)
        for (text.length = limit; text.length > 0 && (text.bytes[text.length] & 0xc0) == 0x80;)
            text.length--;
    return text;
}

/* Reads each byte that is not UTF-8 as Latin-1, into @buffer. One replacement character for all
 * such bytes would merge different names. Returns false if @text has none. */
static bool decode_latin1(struct text *text, struct bytes *buffer) {
    if (text->length == 0 || g_utf8_validate_len(text->bytes, text->length, NULL))
        return false;
    buffer->length = 0;
    const char *at = text->bytes, *end = at + text->length;
    for (const char *bad; !g_utf8_validate_len(at, (size_t)(end - at), &bad); at = bad + 1) {
        char utf8[6];
        bytes_add(buffer, at, (size_t)(bad - at));
        bytes_add(buffer, utf8, (size_t)g_unichar_to_utf8(*bad ? (uint8_t)*bad : 0xfffd, utf8));
    }
    bytes_add(buffer, at, (size_t)(end - at));
    *text = text_of_bytes(buffer);
    return true;
}

struct text import_state_repair_text(struct import_state *state, struct text text, size_t limit) {
    struct text kept = text_cut(text, limit);
    state->counts[REPAIRED_LATIN1] += decode_latin1(&kept, &state->decoded);
    state->counts[REPAIRED_TEXTS] += MAX(text.length, kept.length) > limit;
    return text_cut(kept, limit);
}

void import_set_name(char **name, struct text text) {
    enum { MAX_BYTES = 256 };
    if (text.length == 0)
        return;
    CLEANUP(bytes_clear) struct bytes decoded = {0};
    text = text_cut(text, MAX_BYTES);
    decode_latin1(&text, &decoded);
    g_free(*name);
    *name = g_strndup(text.bytes, text.length);
}

static uint64_t id_key(struct foreign_id id, uint64_t scope) {
    return id.name.bytes ? import_hash(id.name, scope)
                         : (uint64_t)id.number + scope * UINT64_C(0xd1342543de82ef95);
}

struct import_process *import_state_process(struct import_state *state, struct foreign_id pid) {
    uint64_t key = id_key(pid, pid.machine);
    struct import_process *process = map_get(state->processes_by_id, key);
    if (G_LIKELY(process))
        return process;
    guint index = state->processes->len;
    if (index == IMPORT_MAX_PROCESSES) {
        import_state_refuse(state, "has more than %s processes", text_count(index).text);
        return state->processes->pdata[0];
    }
    process = g_new(struct import_process, 1);
    *process = (struct import_process){
        index, pid.name.bytes ? FIRST_MADE_UP_ID + index : pid.number, pid.machine};
    import_set_name(&process->name, pid.name);
    g_ptr_array_add(state->processes, process);
    map_set(state->processes_by_id, key, process);
    return process;
}

struct import_track *import_state_new_track(struct import_state *state) {
    guint index = state->tracks->len;
    if (index == IMPORT_MAX_TRACKS) {
        import_state_refuse(state, "has more than %s threads and tracks", text_count(index).text);
        return state->tracks->pdata[0];
    }
    struct import_track *track = g_new(struct import_track, 1);
    *track = (struct import_track){index, .tid = FIRST_MADE_UP_ID + index, .last_time = INT64_MIN,
                                   .zone_start = INT64_MIN, .zone_end = INT64_MIN};
    g_ptr_array_add(state->tracks, track);
    return track;
}

struct import_track *import_state_thread(struct import_state *state, struct import_process *process,
                                         struct foreign_id tid) {
    uint64_t key = id_key(tid, process->index);
    struct import_track *track = map_get(state->tracks_by_id, key);
    if (G_LIKELY(track))
        return track;
    map_set(state->tracks_by_id, key, track = import_state_new_track(state));
    track->process = process;
    if (!tid.name.bytes)
        track->tid = tid.number;
    import_set_name(&track->name, tid.name);
    return track;
}

struct import_track *import_state_own_track(struct import_state *state,
                                            struct import_process *process) {
    if (!process->own_track) {
        struct import_track *track = process->own_track = import_state_new_track(state);
        track->process = process;
        track->kind = TRACK_PROCESS;
        track->tid = 0;
    }
    return process->own_track;
}

static struct text keep_text(struct import_state *state, struct text text) {
    if (text.length == 0)
        return (struct text){0};
    text = import_state_repair_text(state, text, MAX_NAME_BYTES);
    state->text_bytes += text.length;
    return (struct text){g_string_chunk_insert_len(state->texts, text.bytes, (gssize)text.length),
                         text.length};
}

uint32_t import_state_site(struct import_state *state, const struct site_source *source) {
    uint64_t key = source->line;
    const struct text *texts[] = {&source->name, &source->category, &source->file,
                                  &source->function, &source->unit};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (texts[i]->length)
            key = import_hash(text_cut(*texts[i], MAX_NAME_BYTES), key + i);
    uint32_t site = GPOINTER_TO_UINT(map_get(state->sites_by_key, key));
    if (G_LIKELY(site))
        return site;
    if ((site = state->sites->len) >= MAX_SITES || state->text_bytes >= MAX_SITE_BYTES) {
        state->counts[REPAIRED_NAMES]++;
        return OVERFLOW_SITE;
    }
    struct site_source kept = {.key = site, .line = source->line};
    kept.name = keep_text(state, source->name);
    kept.category = keep_text(state, source->category);
    kept.file = keep_text(state, source->file);
    kept.function = keep_text(state, source->function);
    kept.unit = keep_text(state, source->unit);
    g_array_append_val(state->sites, kept);
    map_set(state->sites_by_key, key, GUINT_TO_POINTER(site));
    return site;
}

bool import_state_set_time(struct import_state *state, struct import_event *event, __int128 ns,
                           __int128 duration) {
    /* If the first time is too large for 64 bits, as when ns since 1970 are written as
     * microseconds, all times are taken relative to it. */
    if (G_UNLIKELY(state->order == 0))
        state->epoch = ns <= -MAX_TIME || ns >= MAX_TIME ? ns : 0;
    ns -= state->epoch;
    if (ns <= -MAX_TIME || ns >= MAX_TIME ||
        (duration >= MAX_DURATION && duration != IMPORT_ENDLESS)) {
        state->counts[SKIPPED_TIMES]++;
        return false;
    }
    event->time = (int64_t)ns;
    event->duration = (int64_t)duration;
    return true;
}

static void vote_on_order(struct import_track *track, const struct import_event *zone) {
    int64_t start = zone->time, end = import_event_end(zone);
    track->votes_for_inner_first += (start <= track->zone_start && end >= track->zone_end) -
                                    (start >= track->zone_start && end <= track->zone_end);
    track->zone_start = start;
    track->zone_end = end;
}

void import_state_add(struct import_state *state, struct import_track *track,
                      struct import_event *event, struct text text) {
    event->text_length = (uint16_t)text.length;
    event->track = track->index;
    event->order = ++state->order;
    int64_t end = event->duration == IMPORT_ENDLESS ? event->time : import_event_end(event);
    track->last_time = MAX(track->last_time, end);
    struct time_bucket *bucket =
        &state->time_buckets[(event->time >> TIME_BUCKET_BITS) + TIME_BUCKETS / 2];
    *bucket = (struct time_bucket){bucket->events + 1,
                                   bucket->events ? MIN(bucket->first, event->time) : event->time,
                                   bucket->events ? MAX(bucket->last, end) : end};
    if (event->kind == IMPORT_ZONE && event->duration > 0)
        vote_on_order(track, event);
    sorter_add(event->kind < IMPORT_ZONE    ? state->unpaired
               : event->kind == IMPORT_ZONE ? state->complete_zones
                                            : state->others,
               event, text.bytes);
}

/* profd's exports write a loss as an instant named "12 lost: zones". */
static bool take_as_loss(struct import_event *event, struct text name) {
    const char *space = name.length ? memchr(name.bytes, ' ', name.length) : NULL;
    int64_t count;
    if (!space || !decimal_integer((struct text){name.bytes, space - name.bytes}, &count) ||
        count <= 0 || count > UINT32_MAX * INT64_C(256))
        return false;
    for (unsigned kind = 0; kind < LOSS_KINDS; kind++) {
        g_autofree char *rest = g_strconcat(" lost: ", loss_kind_name(kind), NULL);
        if (text_is((struct text){space, name.bytes + name.length - space}, rest)) {
            *event = (struct import_event){event->time, .value = (uint64_t)count,
                                           .kind = IMPORT_LOSS, .flags = (uint8_t)kind};
            return true;
        }
    }
    return false;
}

static void add_message(struct import_state *state, struct import_track *track,
                        struct import_event *event, const struct site_source *site,
                        struct args *args) {
    if (text_is(site->category, "loss") && take_as_loss(event, site->name)) {
        import_state_add(state, track, event, (struct text){0});
        return;
    }
    /* A message's name goes into its text and not its site, since the number of sites is
     * limited. */
    struct site_source place = *site;
    place.name = (struct text){0};
    if (text_is(site->category, "message"))
        place.category = (struct text){0};
    event->site = import_state_site(state, &place);
    struct text text = args_apply_to_message(args, event, site->name);
    import_state_add(state, track, event,
                     text.length ? import_state_repair_text(state, text, IMPORT_MAX_TEXT) : text);
}

void import_state_add_named(struct import_state *state, struct import_track *track,
                            struct import_event *event, const struct site_source *site,
                            struct args *args) {
    if (event->kind == IMPORT_MESSAGE) {
        add_message(state, track, event, site, args);
        return;
    }
    if (event->kind < IMPORT_ZONE && site->name.length)
        event->name_hash = (uint32_t)import_hash(site->name, 0) | 1;
    if (event->kind != IMPORT_END && event->kind != IMPORT_SPAN_END) {
        struct site_source named = *site;
        if (named.name.length == 0) {
            named.name = text_of("(no name)");
            state->counts[REPAIRED_NAMELESS]++;
        }
        event->site = import_state_site(state, &named);
    }
    struct text lead = event->site == OVERFLOW_SITE ? site->name : (struct text){0};
    import_state_add(
        state, track, event,
        args->members.length || lead.length ? notes_of_arguments(state, args, event, lead) : lead);
}

void import_state_add_flow(struct import_state *state, struct import_track *track,
                           struct import_event event, struct site_source site) {
    if (site.name.length == 0)
        site.name = text_of("flow");
    event.site = import_state_site(state, &site);
    import_state_add(state, track, &event, (struct text){0});
}

bool import_state_range(const struct import_state *state, int64_t *first, int64_t *last) {
    int64_t most = 0;
    for (const struct time_bucket *start = state->time_buckets;
         start < state->time_buckets + TIME_BUCKETS - TIME_BUCKETS_KEPT; start++) {
        int64_t events = 0, end = INT64_MIN;
        for (const struct time_bucket *bucket = start;
             start->events && bucket < start + TIME_BUCKETS_KEPT; bucket++) {
            events += bucket->events;
            end = bucket->events ? MAX(end, bucket->last) : end;
        }
        if (events > 0 && events >= most) {
            most = events;
            *first = start->first;
            *last = end;
        }
    }
    return most > 0;
}
