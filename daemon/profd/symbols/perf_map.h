/* perf_map.h: the names that a JIT compiler gives its code in /tmp/perf-PID.map. Each line has a
 * start and a size in hexadecimal, and a name. The file grows while the process runs, and a later
 * line takes the place of those that it overlaps. */
#pragma once

#include "trace/stack_frames.h"

struct perf_map;

/* @root_fd is the process's root, and @pid its id in its own namespace. Anyone may write in /tmp,
 * so the file counts only if it belongs to @uid. The file need not exist yet. */
struct perf_map *perf_map_new(int root_fd, uint32_t pid, uint32_t uid);
void perf_map_free(struct perf_map *map);
/* Returns the number in @frames of the code that ran at @address at @time, or 0. */
uint32_t perf_map_find(struct perf_map *map, struct frame_writer *frames, uint64_t address,
                       int64_t time);
