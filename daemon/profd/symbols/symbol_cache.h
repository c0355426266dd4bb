/* symbol_cache.h: the frames at an offset in a module, and how to unwind from there. The cache asks
 * an elf_worker. A file that crashes or hangs the worker is not tried again: its frames get the
 * file's name and an offset, like those of a missing file. */
#pragma once

#include "symbols/module_file.h"
#include "symbols/unwind_rule.h"
#include "trace/stack_frames.h"

struct code_place {
    const struct unwind_rule *rule; /* NULL if there is none */
    bool is_outside_elf;
    uint32_t n_frames;
    uint32_t frames[]; /* innermost first */
};

struct symbol_cache;

/* @frames numbers the frames, and must outlive the cache. */
struct symbol_cache *symbol_cache_new(struct frame_writer *frames);
void symbol_cache_free(struct symbol_cache *cache);
/* @file must outlive the cache, or be NULL for an address outside all code. The result is good
 * until the next call. */
const struct code_place *symbol_cache_find(struct symbol_cache *cache,
                                           const struct module_file *file, uint64_t offset);
