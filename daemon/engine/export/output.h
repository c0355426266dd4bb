/* output.h: where an export's bytes go: a pipe, or a file that appears only once it is whole.
 * A file that replaces another gets its owner, mode and ACL, and is private until then. */
#pragma once

#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/error.h"

#include <zlib.h>

struct output {
    struct bytes pending; /* exporters append here, and call output_pace() now and then */
    gzFile file;
    char *path, *draft_path; /* both NULL for a pipe */
    int draft;               /* a descriptor that outlasts @file, or -1 */
    int failure;
};

/* A @path of NULL is standard output. Refuses to replace a database that is no export. */
int output_new(struct output **out, const char *path, bool gzip, struct error *err);
/* Takes @fd. */
struct output *output_of_pipe(int fd);
/* Removes the draft, unless output_finish() has succeeded. */
void output_free(struct output *output);
DEFINE_CLEANUP(struct output *, output_free)
void output_flush(struct output *output);
/* For a reader that follows the export: flushes the output, and gives the file its final name
 * early. */
void output_publish(struct output *output);
/* Ends the bytes early, for a reader that waits for their end. output_finish() reports errors. */
void output_close(struct output *output);
/* Fails with -EPIPE if the reader has left. */
int output_finish(struct output *output, struct error *err);

/* Accepts NULL. */
static inline void output_pace(struct output *output) {
    if (G_UNLIKELY(output && output->pending.length >= 256 << 10))
        output_flush(output);
}

static inline void output_text(struct output *output, const char *text) {
    bytes_add(&output->pending, text, strlen(text));
}

void output_number(struct output *output, int64_t number);
/* With its quotes. The text is valid UTF-8. */
void output_add_json_string(struct bytes *out, const char *text, size_t length);

static inline void output_json_string(struct output *output, const char *text, size_t length) {
    output_add_json_string(&output->pending, text, length);
}

#define EXPORT_APPLICATION_ID 1886545528 /* "prfx" */
