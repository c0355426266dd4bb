/* blocks.h: recording the blocks of an allocator's calls: every one, or a sample. A free is written
 * before the block can be reused, and an allocation after it is made, so the events at one address
 * are in their true order across threads. What a block that is not sampled costs is all inline. */
#pragma once

#include "byte_sampler.h"
#include "sampled_set.h"
#include "sanitizers.h"

#include <unistd.h>

#pragma GCC visibility push(hidden)
/* An allocator may implement one call with another, and only the outermost is the program's. */
extern THREAD_LOCAL unsigned allocator_depth;
/* In an operator new, the calls of a new-handler and of `throw` are the program's, so the depth
 * does not rise. A nested allocation of this size or more is the operator's own. Else it is
 * SIZE_MAX. */
extern THREAD_LOCAL size_t size_of_running_new;
extern bool records_every_block, patcher_found_allocator;
#pragma GCC visibility pop

#define FORWARD(call)                                                                              \
    __extension__({                                                                                \
        allocator_depth++;                                                                         \
        __auto_type forwarded = call;                                                              \
        allocator_depth--;                                                                         \
        forwarded;                                                                                 \
    })

static inline bool is_the_programs_call(void) {
    return !allocator_depth && !sanitizers_are_starting();
}

void block_record(void *block, size_t size, const void *caller);
void block_record_free(void *block);

/* The stack will start at the return address @caller. Returns @block, which may be NULL. */
static inline void *block_allocated(void *block, size_t size, const void *caller) {
    if (block && is_the_programs_call() && size < size_of_running_new && byte_sampler_is_due(size))
        block_record(block, size, caller);
    return block;
}

/* Call it before the allocator gets the block. */
static inline void block_freed(void *block) {
    if ((records_every_block || sampled_set_may_have((uintptr_t)block)) && is_the_programs_call())
        block_record_free(block);
}

/* These go around a call that may free @old. Call the second only if the first returns true. */
bool block_move_begin(void *old);
void block_move_end(void *old, bool was_freed);

/* Makes answers about this process inexact, and gives the first reason in a message. */
void blocks_report_unseen(const char *subject, const char *reason);

static inline size_t whole_pages(size_t size) {
    size_t page = (size_t)getpagesize();
    return (size + page - 1) & -page;
}
