/* note_joiner.h: gives the end of a span, or the late end of a zone, the notes that were written
 * before it, on whichever rings.
 *
 * The client numbers a span's notes, and the end has their count. A record whose predecessors have
 * not been read must wait for the other rings. If it may wait no longer, they count as lost. */
#pragma once

#include "ring/kept_notes.h"
#include "trace/zone_tracker.h"

struct note_joiner {
    struct kept_notes spans, abandoned;
    struct bytes saved_extras;
};

void note_joiner_init(struct note_joiner *joiner);
void note_joiner_clear(struct note_joiner *joiner);

/* @numbered_id is the `b` of a RECORD_SPAN_NOTE, or the `a` of a RECORD_SPAN_END. These return how
 * many earlier notes have not been read, as far as that must hold up the record. */
uint32_t note_joiner_missing_at_note(const struct note_joiner *joiner, uint64_t numbered_id);
uint32_t note_joiner_missing_at_end(const struct note_joiner *joiner, uint64_t numbered_id);
/* Both take an event that still has the numbered id, and leave it with the plain one. The end's
 * text is good until the next call. */
void note_joiner_add_note(struct note_joiner *joiner, struct event *note);
void note_joiner_end_span(struct note_joiner *joiner, struct event *end);

/* Call this before the innermost zone of @zones is abandoned or moved. */
void note_joiner_leave_zone(struct note_joiner *joiner, const struct zone_tracker *zones);
/* @still_open is the zone if its own track still has it, or NULL. Returns false if the zone's notes
 * may have been forgotten. */
bool note_joiner_end_late(struct note_joiner *joiner, struct event *end, int64_t start,
                          const struct open_zone *still_open);

/* Adds nothing if no notes are kept. */
void note_joiner_save(const struct note_joiner *joiner, struct bytes *out);
bool note_joiner_load(struct note_joiner *joiner, struct reader saved);
