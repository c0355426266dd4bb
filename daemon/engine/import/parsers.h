/* parsers.h: a parser reads a source into an import_state, up to the end or the first damage. */
#pragma once

#include "import/common/source.h"
#include "import/common/state.h"

struct parser {
    const char *name;
    bool (*recognises)(struct reader head);
    void (*read)(struct source *source, struct import_state *state);
};

extern const struct parser parser_chrome, parser_spall, parser_perfetto;

/* Reads @source with the parser that recognises its content, and pairs the events. Fails if the
 * source is no trace, holds no event, or passes a limit. */
int parsers_read(struct source *source, struct import_state *state, struct error *err);
