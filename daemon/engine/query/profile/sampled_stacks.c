#include "query/profile/sampled_stacks.h"

#include "base/map.h"
#include "base/text.h"
#include "query/warnings.h"
#include "store/read/sampled_threads.h"

enum { NOTABLE_PART = 20 };

struct sampled_stacks *sampled_stacks_new(struct catalog *catalog, bool are_waits) {
    struct sampled_stacks *stacks = g_new(struct sampled_stacks, 1);
    *stacks = (struct sampled_stacks){
        catalog, are_waits, are_waits ? wait_cursor_new(catalog) : sample_cursor_new(catalog),
        map_new(NULL)};
    return stacks;
}

void sampled_stacks_free(struct sampled_stacks *stacks) {
    if (!stacks)
        return;
    sample_cursor_free(stacks->cursor);
    g_hash_table_unref(stacks->places);
    g_free(stacks);
}

const struct sample *sampled_stacks_next(struct sampled_stacks *stacks) {
    const struct sample *sample = sample_cursor_next(stacks->cursor);
    if (!sample)
        return NULL;
    stacks->count++;
    stacks->ns += sample_ns(sample);
    stacks->borrowed_ns += sample->has_borrowed_stack ? sample_ns(sample) : 0;
    stacks->unknown_ns += sample->n_frames ? 0 : sample_ns(sample);
    return sample;
}

static uint32_t place_of_frame(struct sampled_stacks *stacks, struct global_sites *places,
                               const struct stack_frame *frame) {
    uint32_t place = GPOINTER_TO_UINT(g_hash_table_lookup(stacks->places, frame));
    if (place)
        return place;
    struct site site = {.name = frame->name, .file = frame->file[0] ? frame->file : frame->module};
    place = global_sites_number(places, &site);
    g_hash_table_insert(stacks->places, (void *)frame, GUINT_TO_POINTER(place));
    return place;
}

uint32_t sampled_stacks_node(struct sampled_stacks *stacks, const struct sample *sample,
                             struct global_sites *places, struct summary *tree, uint32_t root) {
    uint32_t node = root;
    /* Frame 0 is the stand-in for what is unknown. */
    for (uint32_t i = MAX(sample->n_frames, 1); i-- > 0;) {
        const struct stack_frame *frame = sample_cursor_frame(
            stacks->cursor, sample->item.process, sample->n_frames ? sample->frames[i] : 0);
        node = summary_node(tree, node, place_of_frame(stacks, places, frame));
    }
    return node;
}

static void note_nothing(const struct sampled_stacks *stacks, struct table *table) {
    struct catalog *catalog = stacks->catalog;
    if (catalog->runs->len > 0 && !catalog->filter.process && !catalog_was_sampled(catalog))
        table_note(table, NOTE_EMPTY,
                   "This run was not sampled. Use `profctl record --sample`, or `profctl "
                   "sample PID`.");
    else if (stacks->are_waits)
        warnings_explain_nothing(catalog, table, "waits",
                                 "No thread blocked, or it was sampled with --no-switches.");
    else
        warnings_explain_nothing(
            catalog, table, "samples",
            "The program hardly ran; a higher rate, as in --sample=10000, sees more.");
}

void sampled_stacks_note(const struct sampled_stacks *stacks, struct table *table) {
    if (stacks->count == 0)
        return note_nothing(stacks, table);
    if (stacks->borrowed_ns > stacks->ns / NOTABLE_PART)
        table_note(table, NOTE_DETAIL,
                   "%s of short waits had no stack taken, and count with their threads' waits of "
                   "a similar length.",
                   text_duration(stacks->borrowed_ns).text);
    if (stacks->are_waits && stacks->unknown_ns > stacks->ns / NOTABLE_PART)
        table_note(table, NOTE_DETAIL,
                   "%s of waits have no stack. Sampling as root, or with "
                   "kernel.perf_event_paranoid at 1, takes the most.",
                   text_duration(stacks->unknown_ns).text);
}
