/* stacks.h: from a sample's registers and addresses to named frames, by what each process had
 * mapped at the time. */
#pragma once

#include "sample/mapped_files.h"
#include "sample/perf_rings.h"
#include "symbols/perf_map.h"
#include "symbols/symbol_cache.h"

struct stacks;

struct stacks *stacks_new(struct frame_writer *frames, const struct sampling_settings *settings);
void stacks_free(struct stacks *stacks);
/* It takes the place of whatever it overlaps. */
void stacks_map(struct stacks *stacks, uint32_t pid, const struct mapping *mapping);
/* Takes over @map. */
void stacks_add_perf_map(struct stacks *stacks, uint32_t pid, struct perf_map *map);
void stacks_fork(struct stacks *stacks, uint32_t pid, uint32_t parent);
void stacks_forget(struct stacks *stacks, uint32_t pid);
/* Fills @frames, innermost first, with at least one and at most SAMPLE_MAX_FRAMES. */
uint32_t stacks_walk(struct stacks *stacks, uint32_t pid, int64_t time, struct raw_sample *sample,
                     uint32_t *frames);
