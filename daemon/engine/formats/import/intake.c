#include "formats/import/intake.h"

#include "base/map.h"
#include "base/text.h"
#include "formats/import/decimal.h"

#include <errno.h>
#include <stdarg.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MAX_SITES = 1 << 18, MAX_SITE_BYTES = 32 << 20, MAX_NAME_BYTES = 4096 };
enum { OVERFLOW_SITE = 1, FIRST_MADE_UP_ID = 1000000000 };
/* Marks are kept from this many eras in a row, which is 18 years. */
enum { ERAS_KEPT = 8 };
#define MAX_TIME (INT64_C(1) << 62)
#define MAX_DURATION (INT64_C(1) << ERA_BITS)

static int compare_numbers(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static int in_file_order(const struct mark *a, const struct mark *b, void *data) {
    (void)data;
    return compare_numbers(a->order, b->order);
}

static int by_track(const struct mark *a, const struct mark *b, void *data) {
    return a->track != b->track ? compare_numbers(a->track, b->track) : in_file_order(a, b, data);
}

static int outermost_first(const struct mark *a, const struct mark *b, void *data) {
    const struct intake_track *track = ((const struct intake *)data)->tracks->pdata[a->track];
    if (a->track != b->track)
        return compare_numbers(a->track, b->track);
    if (a->duration != b->duration)
        return a->duration > b->duration ? -1 : 1;
    return in_file_order(a, b, data) * (track->votes_for_inner_first > 0 ? -1 : 1);
}

static void process_free(void *data) {
    struct intake_process *process = data;
    g_free(process->name);
    g_free(process->command);
    g_free(process);
}

static void track_free(void *data) {
    g_free(((struct intake_track *)data)->name);
    g_free(data);
}

struct intake *intake_new(const char *name, struct spill *spill) {
    struct intake *intake = g_new0(struct intake, 1);
    intake->name = g_utf8_make_valid(name, -1);
    intake->processes = g_ptr_array_new_with_free_func(process_free);
    intake->tracks = g_ptr_array_new_with_free_func(track_free);
    intake->sites = g_array_new(FALSE, TRUE, sizeof(struct site_source));
    g_array_set_size(intake->sites, OVERFLOW_SITE + 1);
    g_array_index(intake->sites, struct site_source, OVERFLOW_SITE) =
        (struct site_source){OVERFLOW_SITE, text_of("(too many names)")};
    intake->processes_by_id = map_new(NULL);
    intake->tracks_by_id = map_new(NULL);
    intake->sites_by_key = map_new(NULL);
    intake->texts = g_string_chunk_new(4096);
    intake->spill = spill;
    intake->halves = sorter_new(spill, in_file_order, NULL);
    intake->wholes = sorter_new(spill, outermost_first, intake);
    intake->others = sorter_new(spill, by_track, NULL);
    return intake;
}

void intake_free(struct intake *intake) {
    if (!intake)
        return;
    g_free(intake->name);
    g_free(intake->trouble);
    g_ptr_array_unref(intake->processes);
    g_ptr_array_unref(intake->tracks);
    g_array_unref(intake->sites);
    g_hash_table_unref(intake->processes_by_id);
    g_hash_table_unref(intake->tracks_by_id);
    g_hash_table_unref(intake->sites_by_key);
    g_string_chunk_free(intake->texts);
    bytes_clear(&intake->decoded);
    sorter_free(intake->halves);
    sorter_free(intake->wholes);
    sorter_free(intake->others);
    g_free(intake);
}

void intake_stop(struct intake *intake, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!intake->trouble)
        intake->trouble = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

void intake_refuse(struct intake *intake, const char *format, ...) {
    if (intake->refusal)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *why = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    intake->refusal = error_set(&intake->why_refused, -EINVAL, "%s %s", intake->name, why);
}

uint64_t intake_hash(struct text text, uint64_t seed) {
    return XXH3_64bits_withSeed(text.bytes ? text.bytes : "", text.length, seed);
}

/* Not inside a UTF-8 character. */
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

/* Returns UTF-8 of at most @limit bytes, which is good until the next call. */
static struct text repair_text(struct intake *intake, struct text text, size_t limit) {
    struct text kept = text_cut(text, limit);
    intake->counts[REPAIRED_LATIN1] += decode_latin1(&kept, &intake->decoded);
    intake->counts[REPAIRED_TEXTS] += MAX(text.length, kept.length) > limit;
    return text_cut(kept, limit);
}

void intake_name(char **name, struct text text) {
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
    return id.name.bytes ? intake_hash(id.name, scope)
                         : (uint64_t)id.number + scope * UINT64_C(0xd1342543de82ef95);
}

struct intake_process *intake_process(struct intake *intake, struct foreign_id pid) {
    uint64_t key = id_key(pid, pid.machine);
    struct intake_process *process = map_get(intake->processes_by_id, key);
    if (G_LIKELY(process))
        return process;
    guint index = intake->processes->len;
    if (index == INTAKE_MAX_PROCESSES) {
        intake_refuse(intake, "has more than %s processes", text_count(index).text);
        return intake->processes->pdata[0];
    }
    process = g_new(struct intake_process, 1);
    *process = (struct intake_process){
        index, pid.name.bytes ? FIRST_MADE_UP_ID + index : pid.number, pid.machine};
    intake_name(&process->name, pid.name);
    g_ptr_array_add(intake->processes, process);
    map_set(intake->processes_by_id, key, process);
    return process;
}

struct intake_track *intake_new_track(struct intake *intake) {
    guint index = intake->tracks->len;
    if (index == INTAKE_MAX_TRACKS) {
        intake_refuse(intake, "has more than %s threads and tracks", text_count(index).text);
        return intake->tracks->pdata[0];
    }
    struct intake_track *track = g_new(struct intake_track, 1);
    *track = (struct intake_track){index, .tid = FIRST_MADE_UP_ID + index, .last_time = INT64_MIN,
                                   .zone_start = INT64_MIN, .zone_end = INT64_MIN};
    g_ptr_array_add(intake->tracks, track);
    return track;
}

struct intake_track *intake_thread(struct intake *intake, struct intake_process *process,
                                   struct foreign_id tid) {
    uint64_t key = id_key(tid, process->index);
    struct intake_track *track = map_get(intake->tracks_by_id, key);
    if (G_LIKELY(track))
        return track;
    map_set(intake->tracks_by_id, key, track = intake_new_track(intake));
    track->process = process;
    if (!tid.name.bytes)
        track->tid = tid.number;
    intake_name(&track->name, tid.name);
    return track;
}

struct intake_track *intake_own_track(struct intake *intake, struct intake_process *process) {
    if (!process->own_track) {
        struct intake_track *track = process->own_track = intake_new_track(intake);
        track->process = process;
        track->kind = TRACK_PROCESS;
        track->tid = 0;
    }
    return process->own_track;
}

static struct text keep_text(struct intake *intake, struct text text) {
    if (text.length == 0)
        return (struct text){0};
    text = repair_text(intake, text, MAX_NAME_BYTES);
    intake->text_bytes += text.length;
    return (struct text){g_string_chunk_insert_len(intake->texts, text.bytes, (gssize)text.length),
                         text.length};
}

uint32_t intake_site(struct intake *intake, const struct site_source *source) {
    uint64_t key = source->line;
    const struct text *texts[] = {&source->name, &source->category, &source->file,
                                  &source->function, &source->unit};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (texts[i]->length)
            key = intake_hash(text_cut(*texts[i], MAX_NAME_BYTES), key + i);
    uint32_t site = GPOINTER_TO_UINT(map_get(intake->sites_by_key, key));
    if (G_LIKELY(site))
        return site;
    if ((site = intake->sites->len) >= MAX_SITES || intake->text_bytes >= MAX_SITE_BYTES) {
        intake->counts[REPAIRED_NAMES]++;
        return OVERFLOW_SITE;
    }
    struct site_source kept = {.key = site, .line = source->line};
    kept.name = keep_text(intake, source->name);
    kept.category = keep_text(intake, source->category);
    kept.file = keep_text(intake, source->file);
    kept.function = keep_text(intake, source->function);
    kept.unit = keep_text(intake, source->unit);
    g_array_append_val(intake->sites, kept);
    map_set(intake->sites_by_key, key, GUINT_TO_POINTER(site));
    return site;
}

bool intake_set_time(struct intake *intake, struct mark *mark, __int128 ns, __int128 duration) {
    /* Times too large for 64 bits, such as ns since 1970 taken for microseconds, still differ. */
    if (G_UNLIKELY(intake->order == 0))
        intake->epoch = ns <= -MAX_TIME || ns >= MAX_TIME ? ns : 0;
    ns -= intake->epoch;
    if (ns <= -MAX_TIME || ns >= MAX_TIME ||
        (duration >= MAX_DURATION && duration != MARK_ENDLESS)) {
        intake->counts[SKIPPED_TIMES]++;
        return false;
    }
    mark->time = (int64_t)ns;
    mark->duration = (int64_t)duration;
    return true;
}

static void vote_on_order(struct intake_track *track, const struct mark *zone) {
    int64_t start = zone->time, end = mark_end(zone);
    track->votes_for_inner_first += (start <= track->zone_start && end >= track->zone_end) -
                                    (start >= track->zone_start && end <= track->zone_end);
    track->zone_start = start;
    track->zone_end = end;
}

void intake_add(struct intake *intake, struct intake_track *track, struct mark *mark,
                struct text text) {
    if (text.length)
        text = repair_text(intake, text, ZONE_MAX_TEXT - 1);
    mark->text_length = (uint16_t)text.length;
    mark->track = track->index;
    mark->order = ++intake->order;
    int64_t end = mark->duration == MARK_ENDLESS ? mark->time : mark_end(mark);
    track->last_time = MAX(track->last_time, end);
    struct era *era = &intake->eras[(mark->time >> ERA_BITS) + ERAS / 2];
    *era = (struct era){era->marks + 1, era->marks ? MIN(era->first, mark->time) : mark->time,
                        era->marks ? MAX(era->last, end) : end};
    if (mark->kind == MARK_ZONE && mark->duration > 0)
        vote_on_order(track, mark);
    sorter_add(mark->kind < MARK_ZONE    ? intake->halves
               : mark->kind == MARK_ZONE ? intake->wholes
                                         : intake->others,
               mark, text.bytes);
}

/* profd's exports write a loss as an instant named "12 lost: zones". */
static bool take_as_loss(struct mark *mark, struct text name) {
    const char *space = name.length ? memchr(name.bytes, ' ', name.length) : NULL;
    int64_t count;
    if (!space || !decimal_integer((struct text){name.bytes, space - name.bytes}, &count) ||
        count <= 0 || count > UINT32_MAX * INT64_C(256))
        return false;
    for (unsigned kind = 0; kind < LOSS_KINDS; kind++) {
        g_autofree char *rest = g_strconcat(" lost: ", loss_kind_name(kind), NULL);
        if (text_is((struct text){space, name.bytes + name.length - space}, rest)) {
            *mark = (struct mark){mark->time, .value = (uint64_t)count, .kind = MARK_LOSS,
                                  .flags = (uint8_t)kind};
            return true;
        }
    }
    return false;
}

static void add_message(struct intake *intake, struct intake_track *track, struct mark *mark,
                        const struct site_source *site, struct details *details) {
    if (text_is(site->category, "loss") && take_as_loss(mark, site->name)) {
        intake_add(intake, track, mark, (struct text){0});
        return;
    }
    /* Its name is its text, of which there may be any number. */
    struct site_source place = *site;
    place.name = (struct text){0};
    if (text_is(site->category, "message"))
        place.category = (struct text){0};
    mark->site = intake_site(intake, &place);
    intake_add(intake, track, mark, details_apply(details, mark, site->name));
}

void intake_add_named(struct intake *intake, struct intake_track *track, struct mark *mark,
                      const struct site_source *site, struct details *details) {
    if (mark->kind == MARK_MESSAGE) {
        add_message(intake, track, mark, site, details);
        return;
    }
    if (mark->kind < MARK_ZONE && site->name.length)
        mark->name_hash = (uint32_t)intake_hash(site->name, 0) | 1;
    if (mark->kind != MARK_END && mark->kind != MARK_SPAN_END) {
        struct site_source named = *site;
        if (named.name.length == 0) {
            named.name = text_of("(no name)");
            intake->counts[REPAIRED_NAMELESS]++;
        }
        mark->site = intake_site(intake, &named);
    }
    struct text text = {0};
    if (mark->kind == MARK_SPAN_BEGIN || mark->kind == MARK_SPAN_END)
        intake->counts[SKIPPED_SPAN_ARGUMENTS] += details->members.length > 0;
    else
        text = details_apply(details, mark, mark->site == OVERFLOW_SITE ? site->name : text);
    intake_add(intake, track, mark, text);
}

void intake_add_flow(struct intake *intake, struct intake_track *track, struct mark mark,
                     struct site_source site) {
    if (site.name.length == 0)
        site.name = text_of("flow");
    mark.site = intake_site(intake, &site);
    intake_add(intake, track, &mark, (struct text){0});
}

bool intake_range(const struct intake *intake, int64_t *first, int64_t *last) {
    int64_t most = 0;
    for (const struct era *start = intake->eras; start < intake->eras + ERAS - ERAS_KEPT; start++) {
        int64_t marks = 0, end = INT64_MIN;
        for (const struct era *era = start; start->marks && era < start + ERAS_KEPT; era++) {
            marks += era->marks;
            end = era->marks ? MAX(end, era->last) : end;
        }
        if (marks > 0 && marks >= most) {
            most = marks;
            *first = start->first;
            *last = end;
        }
    }
    return most > 0;
}
