/* fuzz.h: what each libFuzzer target provides. seeds.c puts its first inputs in a temporary folder,
 * after any corpus folder on the command line. */
#pragma once

#include "base/bytes.h"

/* Prepares the target, and calls fuzz_add_seed() for each first input. */
void fuzz_start(void);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Empties @seed. */
void fuzz_add_seed(struct bytes *seed);
/* A folder for the target's own files, removed at exit. */
const char *fuzz_folder(void);

static inline unsigned fuzz_byte(struct reader *in) {
    return in->at < in->end ? *in->at++ : 0;
}

/* A length and then that many bytes, or as many as there are. */
static inline struct reader fuzz_part(struct reader *in) {
    uint64_t length = reader_unsigned(in);
    in->broken = false;
    return reader_take(in, MIN(length, reader_left(in)));
}
