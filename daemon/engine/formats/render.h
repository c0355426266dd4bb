/* render.h: sinks that write a table for a terminal or for programs. A new format is a file and a
 * row in render.c. */
#pragma once

#include "base/error.h"
#include "query/table.h"

#include <stdio.h>

struct renderer {
    struct sink sink;
    const struct render_format *format;
    FILE *out;
    int width; /* of the terminal, or 0 for no limit */
    bool color;
    bool started;
    void *state; /* the format's own; freed with g_free() */
};

struct render_format {
    const char *name;
    void (*write)(struct renderer *renderer, const struct table *table, bool last);
};

/* Fails if there is no such format. */
int renderer_new(struct renderer **out, const char *format, FILE *file, struct error *err);
void renderer_free(struct renderer *renderer);
DEFINE_CLEANUP(struct renderer *, renderer_free)

void render_text(struct renderer *renderer, const struct table *table, bool last);
void render_json(struct renderer *renderer, const struct table *table, bool last);
void render_csv(struct renderer *renderer, const struct table *table, bool last);
/* The shortest digits that read back as @value. */
const char *render_real(char buffer[G_ASCII_DTOSTR_BUF_SIZE], double value);
