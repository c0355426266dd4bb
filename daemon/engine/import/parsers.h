/* parsers.h: each reads a source to its end, or to where it is cut or broken, into an intake. */
#pragma once

#include "import/common/source.h"
#include "import/common/state.h"

struct parser {
    const char *name;
    bool (*recognises)(struct reader head);
    void (*read)(struct source *source, struct import_state *state);
};

extern const struct parser parser_chrome, parser_spall, parser_perfetto;

/* Reads the source with the parser that its content calls for, and matches its halves. Fails if it
 * is no trace, holds no event, or passes a limit. */
int parsers_read(struct source *source, struct import_state *state, struct error *err);
