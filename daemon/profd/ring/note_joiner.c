#include "ring/note_joiner.h"

#include "base/compress.h"
#include "proto/record.h"

/* Most abandoned zones never end, so they get little room. */
enum { MAX_SPAN_BYTES = 32 << 20, MAX_ABANDONED_BYTES = 256 << 10 };

void note_joiner_init(struct note_joiner *joiner) {
    *joiner = (struct note_joiner){0};
    kept_notes_init(&joiner->spans, MAX_SPAN_BYTES);
    kept_notes_init(&joiner->abandoned, MAX_ABANDONED_BYTES);
}

void note_joiner_clear(struct note_joiner *joiner) {
    kept_notes_clear(&joiner->spans);
    kept_notes_clear(&joiner->abandoned);
    bytes_clear(&joiner->saved_extras);
}

static uint64_t id_of(uint64_t numbered_id) {
    return numbered_id & ((UINT64_C(1) << RECORD_SPAN_ID_BITS) - 1);
}

/* How far the record's number is past @reached, or 0. The numbers wrap. */
static uint32_t lead_of(uint64_t numbered_id, uint32_t reached) {
    int64_t lead = (int64_t)(numbered_id - ((uint64_t)reached << RECORD_SPAN_ID_BITS));
    return lead < 0 ? 0 : (uint32_t)(lead >> RECORD_SPAN_ID_BITS);
}

static struct kept_entry *find_span(const struct note_joiner *joiner, uint64_t numbered_id) {
    return joiner->spans.bytes ? kept_notes_find(&joiner->spans, id_of(numbered_id)) : NULL;
}

uint32_t note_joiner_missing_at_note(const struct note_joiner *joiner, uint64_t numbered_id) {
    const struct kept_entry *span = find_span(joiner, numbered_id);
    return lead_of(numbered_id, span ? span->next_turn : 0);
}

uint32_t note_joiner_missing_at_end(const struct note_joiner *joiner, uint64_t numbered_id) {
    const struct kept_entry *span = find_span(joiner, numbered_id);
    return lead_of(numbered_id, span ? span->n_notes : 0);
}

void note_joiner_add_note(struct note_joiner *joiner, struct event *note) {
    struct kept_entry *span = find_span(joiner, note->b);
    if (!span)
        span = kept_notes_add(&joiner->spans, id_of(note->b), &(struct zone_extras){0});
    span->next_turn += lead_of(note->b, span->next_turn - 1);
    span->n_notes++;
    note->b = span->key;
    kept_notes_apply(&joiner->spans, span, note);
}

static void attach(struct note_joiner *joiner, struct event *end,
                   const struct zone_extras *extras) {
    joiner->saved_extras.length = 0;
    if (extras)
        zone_extras_save(extras, &joiner->saved_extras);
    end->text = (const char *)joiner->saved_extras.data;
    end->text_length = (uint32_t)joiner->saved_extras.length;
}

void note_joiner_end_span(struct note_joiner *joiner, struct event *end) {
    struct kept_entry *span = find_span(joiner, end->a);
    end->a = id_of(end->a);
    attach(joiner, end, span ? span->extras : NULL);
    kept_notes_remove(&joiner->spans, span);
}

/* Sites need 23 bits. What is left of the start tells apart the zones of half an hour. */
static uint64_t key_of_zone(uint32_t site, int64_t start) {
    return (uint64_t)site << KEPT_GROUP_SHIFT | (uint64_t)start % (UINT64_C(1) << KEPT_GROUP_SHIFT);
}

void note_joiner_leave_zone(struct note_joiner *joiner, const struct zone_tracker *zones) {
    const struct open_zone *zone = &zones->zones[zones->depth];
    if (zone_is_annotated(zone->extras) && !zone->extras->moved)
        kept_notes_add(&joiner->abandoned, key_of_zone(zone->site, zone->start), zone->extras);
}

bool note_joiner_end_late(struct note_joiner *joiner, struct event *end, int64_t start,
                          const struct open_zone *still_open) {
    uint64_t key = key_of_zone(end->site, start);
    struct kept_entry *zone = kept_notes_find(&joiner->abandoned, key);
    bool is_whole = zone || still_open || !kept_notes_take_forgotten(&joiner->abandoned, key);
    const struct zone_extras *extras = zone ? zone->extras : still_open ? still_open->extras : NULL;
    attach(joiner, end, zone_is_annotated(extras) ? extras : NULL);
    kept_notes_remove(&joiner->abandoned, zone);
    return is_whole;
}

void note_joiner_save(const struct note_joiner *joiner, struct bytes *out) {
    if (kept_notes_is_empty(&joiner->spans) && kept_notes_is_empty(&joiner->abandoned))
        return;
    CLEANUP(bytes_clear) struct bytes plain = {0};
    kept_notes_save(&joiner->spans, &plain);
    kept_notes_save(&joiner->abandoned, &plain);
    compress_append(out, plain.data, plain.length, COMPRESS_REPEATS);
}

bool note_joiner_load(struct note_joiner *joiner, struct reader saved) {
    if (!reader_left(&saved))
        return true;
    CLEANUP(bytes_clear) struct bytes plain = {0};
    if (!compress_read(&saved, &plain))
        return false;
    struct reader in = reader_of(plain.data, plain.length);
    kept_notes_load(&joiner->spans, &in);
    kept_notes_load(&joiner->abandoned, &in);
    return !in.broken;
}
