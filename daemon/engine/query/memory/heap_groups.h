/* heap_groups.h: a heap summary's origins, added up by their call stack or by their line. */
#pragma once

#include "query/heap_summary.h"
#include "store/read/call_stack.h"

enum heap_grouping {
    HEAP_BY_LINE,  /* the user's line that allocates, within its path of zones */
    HEAP_BY_STACK, /* blocks without a stack go by their line */
};

struct heap_group {
    const struct heap_origin *first;
    const struct call_stack *stack; /* the first origin's, or NULL */
    const struct call_stack *own;   /* the part of it that ends at the user's line */
    uint64_t key;
    uint32_t number; /* in order of first use */
    struct heap_usage usage;
};

/* Returns an array that owns the groups. Pools and the summary's threads stay apart. */
GPtrArray *heap_groups_new(const struct heap_summary *summary, enum heap_grouping grouping);
/* The pool's name, with the file and line of the user's code. */
struct site heap_group_place(const struct heap_group *group);
