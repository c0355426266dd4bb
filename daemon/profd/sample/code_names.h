/* code_names.h: the frames at a place in a file, and how to unwind from there. Answers come from a
 * child process, and are kept by build id. A file that crashes or hangs the child is not tried
 * again, and like one that is missing or stripped, gives its name and an offset. */
#pragma once

#include "sample/code_files.h"
#include "sample/code_reader.h"
#include "trace/stack_frames.h"

struct code_place {
    const struct unwind_rule *rule;
    uint32_t n_frames;
    uint32_t frames[]; /* innermost first */
};

struct code_names;

/* @frames numbers the frames, and must outlive it. */
struct code_names *code_names_new(struct frame_writer *frames);
void code_names_free(struct code_names *names);
/* @file may be NULL, for an address outside all code. The result is good until the next call. */
const struct code_place *code_names_find(struct code_names *names, const struct code_file *file,
                                         uint64_t offset);
