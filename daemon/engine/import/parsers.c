#include "import/parsers.h"

#include "base/text.h"
#include "import/pair_events.h"

#include <inttypes.h>

enum { HEAD_BYTES = 4096 };

/* Chrome JSON before Perfetto, since both may start with a newline. */
static const struct parser *const parsers[] = {&parser_spall, &parser_chrome, &parser_perfetto};

static const char *what_else(struct reader head) {
    static const struct {
        const char *magic, *advice;
    } others[] = {
        {"SQLite format 3", "is a database; read a profd store with --db"},
        {"\x28\xb5\x2f\xfd", "is compressed with zstd; try `zstdcat FILE | profctl import -`"},
        {"PK\x03\x04", "is a ZIP archive; unpack it first"},
        {"\xff\xfe", "is UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8`"},
        {"\xfe\xff", "is UTF-16 text; convert it with `iconv -f UTF-16 -t UTF-8`"},
        {"\x0d\xf0\xad\xab", "is from spall's auto-tracer, whose format cannot be imported"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (reader_left(&head) >= strlen(others[i].magic) &&
            memcmp(head.at, others[i].magic, strlen(others[i].magic)) == 0)
            return others[i].advice;
    return reader_left(&head) ? "is no Chrome JSON, spall or Perfetto trace" : "is empty";
}

static void refuse_as_empty(struct import_state *state) {
    int64_t skipped = 0;
    for (int count = FIRST_SKIPPED; count < FIRST_REPAIRED; count++)
        skipped += state->counts[count];
    if (state->trouble)
        import_state_refuse(state, "is no trace, or is damaged before its first event: it %s",
                            state->trouble);
    else if (skipped)
        import_state_refuse(state, "has no event that can be imported: %s %s skipped",
                            text_count(skipped).text, text_plural(skipped, "was", "were"));
    else
        import_state_refuse(state, "has no events");
}

int parsers_read(struct source *source, struct import_state *state, struct error *err) {
    struct reader head = source_peek(source, HEAD_BYTES);
    for (size_t i = 0; i < G_N_ELEMENTS(parsers) && !state->format; i++)
        if (parsers[i]->recognises(head)) {
            state->format = parsers[i]->name;
            parsers[i]->read(source, state);
        }
    state->bytes = source->offset;
    /* A read error explains the early end better than the parser can. */
    if (source->trouble) {
        g_clear_pointer(&state->trouble, g_free);
        import_state_stop(state, "cannot be read past byte %" PRId64 ": %s", source->offset,
                          source->trouble);
    }
    if (!state->format)
        import_state_refuse(state, "%s", state->trouble ? state->trouble : what_else(head));
    pair_events(state, source->progress);
    TRY(spill_check(state->spill, err));
    if (sorter_count(state->complete_zones) + sorter_count(state->others) == 0)
        refuse_as_empty(state);
    if (state->refusal)
        *err = state->why_refused;
    return state->refusal;
}
