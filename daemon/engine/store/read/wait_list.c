#include "store/read/wait_list.h"

#include "base/map.h"
#include "store/read/cursor.h"
#include "store/read/sampled_threads.h"
#include "trace/stack_frames.h"

/* A class has the waits whose lengths have one number of bits. The longer ones, from 17 ms, are few
 * and weigh too much for a guess. */
enum { BORROWING_CLASSES = 25, FURTHEST_LENDER = 2 };

struct thread_waits {
    const struct scan_range *range;
    uint32_t track, stack;
    int64_t blocked_since; /* 0 unless it is blocked */
    uint32_t first_stacks[BORROWING_CLASSES], last_stacks[BORROWING_CLASSES];
};

struct borrower {
    guint wait, class;
    const struct thread_waits *thread;
};

struct wait_reader {
    struct wait_list *list;
    GArray *early_borrowers; /* they came before any stack of their class */
};

static void end_wait(struct wait_reader *reader, struct thread_waits *thread, int64_t end) {
    int64_t start = thread->blocked_since, since = MAX(start, thread->range->since);
    thread->blocked_since = 0;
    if (!start || end <= start)
        return;
    struct wait wait = {since + (end - since) / 2, end - since, thread->range->process,
                        thread->track, thread->stack};
    guint class = g_bit_storage((gulong)(end - start));
    if (class < BORROWING_CLASSES && thread->stack) {
        thread->first_stacks[class] = thread->first_stacks[class] ?: thread->stack;
        thread->last_stacks[class] = thread->stack;
    }
    if (wait.ns <= 0)
        return;
    if (class < BORROWING_CLASSES && !thread->stack) {
        wait.stack = thread->last_stacks[class];
        wait.is_borrowed = true;
        struct borrower borrower = {reader->list->waits->len, class, thread};
        if (!wait.stack)
            g_array_append_val(reader->early_borrowers, borrower);
    }
    g_array_append_val(reader->list->waits, wait);
}

static void take_switch(struct wait_reader *reader, struct thread_waits *thread,
                        struct event event) {
    if (event_is_wait_stack(&event)) {
        if (event.text_length)
            event.text =
                g_string_chunk_insert_len(reader->list->texts, event.text, event.text_length);
        thread->stack = reader->list->stacks->len;
        g_array_append_val(reader->list->stacks, event);
        return;
    }
    end_wait(reader, thread, event.time);
    thread->blocked_since = event.flags == CPU_BLOCKED ? event.time : 0;
    thread->stack = 0;
}

static int compare_times(gconstpointer left, gconstpointer right) {
    const struct wait *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

/* Taking stacks makes waits a little longer, so the class that has them may be the next one. */
static uint32_t nearest_stack(const struct thread_waits *thread, guint class) {
    for (guint distance = 0; distance <= FURTHEST_LENDER; distance++) {
        if (class + distance < BORROWING_CLASSES && thread->first_stacks[class + distance])
            return thread->first_stacks[class + distance];
        if (distance <= class && thread->first_stacks[class - distance])
            return thread->first_stacks[class - distance];
    }
    return 0;
}

static void read_switches(struct wait_reader *reader, GHashTable *threads,
                          const struct scan_range *range, struct scan_range part,
                          struct scan_status *status) {
    struct scan scan = {&part, 1, EVENT_BIT(EVENT_SCHEDULE), CURSOR_ALL_THREADS, status};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(range->process->catalog, &scan);
    for (const struct item *item; (item = cursor_next(cursor));) {
        struct thread_waits *thread = map_ensure(threads, item->track, sizeof(*thread));
        thread->range = range;
        thread->track = item->track;
        struct event event = item->event;
        event.time = MIN(event.time, range->until);
        take_switch(reader, thread, event);
    }
}

static void read_range(struct wait_reader *reader, const struct scan_range *range,
                       bool from_start) {
    /* A wait's stack may have been taken after the range's end. */
    enum { LATEST_STACK_NS = 200000000 };
    struct process *process = range->process;
    g_autoptr(GHashTable) threads = map_new(g_free);
    /* What retention took before the range is no reason for a warning. */
    struct scan_status unwarned = scan_status_branch(&process->catalog->status);
    if (from_start && range->since > 0)
        read_switches(reader, threads, range, (struct scan_range){process, 0, range->since - 1},
                      &unwarned);
    int64_t until = MIN(range->until, TRACE_MAX_TIME - LATEST_STACK_NS) + LATEST_STACK_NS;
    read_switches(reader, threads, range, (struct scan_range){process, range->since, until}, NULL);
    MAP_FOR_EACH(struct thread_waits, thread, threads)
        end_wait(reader, thread,
                 MIN(process_track(process, thread->track)->end ?: process->end, range->until));
    ARRAY_FOR_EACH(const struct borrower, borrower, reader->early_borrowers) {
        struct wait *wait = &g_array_index(reader->list->waits, struct wait, borrower->wait);
        wait->stack = nearest_stack(borrower->thread, borrower->class);
        wait->is_borrowed = wait->stack != 0;
    }
    g_array_set_size(reader->early_borrowers, 0);
}

struct wait_list *wait_list_read(const GArray *ranges, bool from_start) {
    struct wait_list *list = g_new(struct wait_list, 1);
    *list = (struct wait_list){g_array_new(FALSE, FALSE, sizeof(struct wait)),
                               g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct event)), 1),
                               g_string_chunk_new(4096)};
    g_autoptr(GArray) borrowers = g_array_new(FALSE, FALSE, sizeof(struct borrower));
    ARRAY_FOR_EACH(const struct scan_range, range, ranges)
        if (process_was_sampled(range->process, NULL, NULL))
            read_range(&(struct wait_reader){list, borrowers}, range, from_start);
    g_array_sort(list->waits, compare_times);
    return list;
}

void wait_list_free(struct wait_list *list) {
    if (!list)
        return;
    g_array_unref(list->waits);
    g_array_unref(list->stacks);
    g_string_chunk_free(list->texts);
    g_free(list);
}
