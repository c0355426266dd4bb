#include "range_stack.h"

#include "sanitizers.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 16, MAX_KEPT = 65536 };

static _Thread_local struct {
    struct range_stack *stacks;
    size_t count;
} own;
static pthread_key_t exit_key;
static bool has_exit_key;

/* Returns NULL, with @array unchanged, if there is no memory. */
static void *grow_zeroed(void *array, size_t old_bytes, size_t new_bytes) {
    int saved_errno = errno;
    sanitizers_pause();
    char *grown = realloc(array, new_bytes);
    errno = saved_errno;
    if (grown)
        memset(grown + old_bytes, 0, new_bytes - old_bytes);
    sanitizers_resume();
    return grown;
}

static int level_of(size_t depth) {
    return depth < INT_MAX ? (int)depth : INT_MAX;
}

int range_stack_push(struct range_stack *stack, profd_zone zone) {
    if (stack->depth == stack->capacity && stack->capacity < MAX_KEPT) {
        size_t capacity = stack->capacity ? 2 * stack->capacity : FIRST_CAPACITY;
        profd_zone *zones =
            grow_zeroed(stack->zones, stack->capacity * sizeof(zone), capacity * sizeof(zone));
        if (zones) {
            stack->zones = zones;
            stack->capacity = capacity;
        }
    }
    if (stack->capacity)
        stack->zones[stack->depth & (stack->capacity - 1)] = zone;
    return level_of(stack->depth++);
}

int range_stack_pop(struct range_stack *stack, profd_zone *zone) {
    *zone = 0;
    if (!stack->depth)
        return -1;
    stack->depth--;
    if (stack->capacity) {
        profd_zone *slot = &stack->zones[stack->depth & (stack->capacity - 1)];
        *zone = *slot;
        *slot = 0;
    }
    return level_of(stack->depth);
}

void range_stack_clear(struct range_stack *stack) {
    sanitizers_pause();
    free(stack->zones);
    sanitizers_resume();
    *stack = (struct range_stack){0};
}

/* One of the program's own destructors may still pop a range, so while any is open the stacks are
 * kept for further rounds of destructors. */
static void on_thread_exit(void *round) {
    bool any_open = false;
    for (size_t i = 0; i < own.count; i++)
        any_open |= own.stacks[i].depth > 0;
    if (any_open && (uintptr_t)round < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
        pthread_setspecific(exit_key, (void *)((uintptr_t)round + 1));
        return;
    }
    for (size_t i = 0; i < own.count; i++)
        range_stack_clear(&own.stacks[i]);
    free(own.stacks);
    own.stacks = NULL;
    own.count = 0;
}

__attribute__((constructor)) static void create_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, on_thread_exit) == 0;
}

int thread_ranges_push(size_t number, profd_zone zone) {
    if (number >= own.count) {
        struct range_stack *stacks =
            grow_zeroed(own.stacks, own.count * sizeof(*stacks), (number + 1) * sizeof(*stacks));
        if (!stacks) {
            profd_zone_end(zone);
            return -1;
        }
        own.stacks = stacks;
        own.count = number + 1;
        if (has_exit_key)
            pthread_setspecific(exit_key, (void *)1);
    }
    return range_stack_push(&own.stacks[number], zone);
}

profd_zone thread_ranges_top(size_t number) {
    const struct range_stack *stack = number < own.count ? &own.stacks[number] : NULL;
    if (!stack || !stack->depth || !stack->capacity)
        return 0;
    return stack->zones[(stack->depth - 1) & (stack->capacity - 1)];
}

int thread_ranges_pop(size_t number) {
    profd_zone zone = 0;
    int level = number < own.count ? range_stack_pop(&own.stacks[number], &zone) : -1;
    /* Any zone that is still open inside this one belongs to another stack. */
    profd_zone_end_alone(zone);
    if (level < 0)
        report_surplus_end();
    return level;
}

void report_surplus_end(void) {
    static profd_site site = {.size = sizeof(site), .name = "surplus end"};
    profd_message(&site, PROFD_WARNING, 0, "a range was ended while none was open", PROFD_TO_NUL);
}
