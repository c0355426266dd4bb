#include "query/locks/wait_graph.h"

#include "base/map.h"
#include "store/db/schema.h"
#include "store/read/counts.h"

/* A thread that asks again for a recursive mutex, or for a robust one whose holder has exited, is
 * about to get it. And a running program's rings are not all read at one moment. Such waits count
 * only after this long. */
enum { SETTLED_NS = 100000000 };

struct node {
    const struct lock_thread *waiter; /* the thread's latest wait, or NULL */
    int64_t last_start;               /* of any of its waits and holds */
    int64_t last_loss;
    enum { UNSEEN, ON_PATH, DONE } state;
};

struct step {
    struct deadlock_link link;
    const GList *next_holder;
};

struct wait_graph {
    struct process *process;
    GHashTable *nodes;         /* by track */
    GHashTable *first_writers; /* the exclusive waiter that has waited longest, by lock */
    GHashTable *orphaned;      /* the locks that are in a DEADLOCK_ORPHANED */
    GArray *path;              /* of struct step */
    GArray *deadlocks;
};

static struct node *node_of(const struct wait_graph *graph, uint32_t track) {
    return map_ensure(graph->nodes, track, sizeof(struct node));
}

static void add_thread(struct wait_graph *graph, const struct lock_thread *thread) {
    struct node *node = node_of(graph, thread->key.track);
    if (thread->hold.call_site)
        node->last_start = MAX(node->last_start, thread->hold.time);
    if (!thread->wait.call_site)
        return;
    /* A wrapper and the mutex inside it may both be recorded. The inner wait is the later. */
    if (!node->waiter || thread->wait.time >= node->waiter->wait.time)
        node->waiter = thread;
    const struct lock_thread *writer = g_hash_table_lookup(graph->first_writers, thread->lock);
    if (thread->wait.mode == MODE_EXCLUSIVE && (!writer || thread->wait.time < writer->wait.time))
        g_hash_table_insert(graph->first_writers, thread->lock, (void *)thread);
}

static bool is_stuck(const struct wait_graph *graph, const struct node *node) {
    const struct lock_thread *waiter = node->waiter;
    return waiter && !waiter->wait.is_timed &&
           waiter->wait.time >= MAX(node->last_start, node->last_loss) &&
           !waiter->lock->is_handed_over && !process_track(graph->process, waiter->key.track)->end;
}

static bool has_ended(const struct process *process) {
    return strcmp(process->state, PROCESS_RUNNING) != 0 &&
           strcmp(process->state, PROCESS_INCOMPLETE) != 0;
}

int64_t wait_graph_latest_request(const struct process *process) {
    return process->end - (has_ended(process) ? 0 : SETTLED_NS);
}

/* The steps from @first on are its links. @since is 0, or when the holder exited. */
static void add_deadlock(struct wait_graph *graph, enum deadlock_kind kind, guint first,
                         int64_t since) {
    struct deadlock deadlock = {kind, since,
                                g_array_new(FALSE, FALSE, sizeof(struct deadlock_link))};
    bool must_settle = kind != DEADLOCK_CYCLE || !has_ended(graph->process);
    for (guint i = first; i < graph->path->len; i++) {
        const struct deadlock_link *link = &g_array_index(graph->path, struct step, i).link;
        g_array_append_vals(deadlock.links, link, 1);
        deadlock.since = MAX(deadlock.since, link->waiter->wait.time);
        must_settle |= deadlock_link_is_queued(link);
    }
    if (must_settle && graph->process->end - deadlock.since < SETTLED_NS) {
        g_array_unref(deadlock.links);
        return;
    }
    g_array_append_val(graph->deadlocks, deadlock);
    /* So that a thread is in one deadlock at most. */
    for (guint i = first; i < graph->path->len; i++) {
        struct step *step = &g_array_index(graph->path, struct step, i);
        step->next_holder = NULL;
        node_of(graph, step->link.waiter->key.track)->state = DONE;
    }
    if (kind == DEADLOCK_ORPHANED)
        g_hash_table_add(graph->orphaned,
                         g_array_index(deadlock.links, struct deadlock_link, 0).waiter->lock);
}

/* Returns NULL once the waiter has no more. */
static const struct lock_thread *next_blocker(const struct wait_graph *graph, struct step *step) {
    const struct lock_thread *waiter = step->link.waiter;
    if (!step->next_holder)
        return NULL;
    const struct lock_thread *holder = step->next_holder->data;
    step->next_holder = step->next_holder->next;
    if (waiter->wait.mode == MODE_EXCLUSIVE || holder->hold.mode == MODE_EXCLUSIVE)
        return holder;
    /* A reader waits among readers only if the lock lets writers go first. */
    step->next_holder = NULL;
    const struct lock_thread *writer = g_hash_table_lookup(graph->first_writers, waiter->lock);
    return writer && writer->wait.time <= waiter->wait.time ? writer : NULL;
}

static void visit(struct wait_graph *graph, struct node *node) {
    node->state = ON_PATH;
    struct step step = {{node->waiter}, node->waiter->lock->holders.head};
    g_array_append_val(graph->path, step);
}

static void follow(struct wait_graph *graph, const struct lock_thread *blocker) {
    struct node *node = node_of(graph, blocker->key.track);
    guint last = graph->path->len - 1, first = last;
    int64_t exited = process_track(graph->process, blocker->key.track)->end;
    if (blocker->hold.call_site && node->last_loss >= blocker->hold.time)
        return;
    if (exited) {
        if (blocker->hold.call_site && !g_hash_table_contains(graph->orphaned, blocker->lock))
            add_deadlock(graph, DEADLOCK_ORPHANED, last, exited);
    } else if (node->state == ON_PATH) {
        while (g_array_index(graph->path, struct step, first).link.waiter != node->waiter)
            first--;
        add_deadlock(graph, first == last ? DEADLOCK_SELF : DEADLOCK_CYCLE, first, 0);
    } else if (node->state == UNSEEN && is_stuck(graph, node)) {
        visit(graph, node);
    }
}

/* Depth first, without recursion, since a chain of waits may be as long as there are threads. */
static void search_from(struct wait_graph *graph, struct node *start) {
    for (visit(graph, start); graph->path->len;) {
        struct step *step = &g_array_index(graph->path, struct step, graph->path->len - 1);
        if ((step->link.blocker = next_blocker(graph, step))) {
            follow(graph, step->link.blocker);
            continue;
        }
        node_of(graph, step->link.waiter->key.track)->state = DONE;
        g_array_set_size(graph->path, graph->path->len - 1);
    }
}

static void deadlock_clear(void *data) {
    g_array_unref(((struct deadlock *)data)->links);
}

static int compare_waiters(gconstpointer left, gconstpointer right) {
    const struct lock_thread *a = (*(struct node *const *)left)->waiter,
                             *b = (*(struct node *const *)right)->waiter;
    return (a->key.track > b->key.track) - (a->key.track < b->key.track);
}

GArray *wait_graph_deadlocks(const struct lock_tracker *tracker, struct process *process) {
    g_autoptr(GHashTable) nodes = map_new(g_free);
    g_autoptr(GHashTable) first_writers = map_new(NULL);
    g_autoptr(GHashTable) orphaned = map_new(NULL);
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(struct step));
    struct wait_graph graph = {process,  nodes, first_writers,
                               orphaned, path,  g_array_new(FALSE, FALSE, sizeof(struct deadlock))};
    g_array_set_clear_func(graph.deadlocks, deadlock_clear);
    POINTERS_FOR_EACH(const struct lock_thread, thread, tracker->threads)
        add_thread(&graph, thread);
    g_autoptr(GArray) losses = counts_losses_by_track(process, true);
    ARRAY_FOR_EACH(const struct loss_count, loss, losses)
        if (loss->kind == LOSS_LOCKS)
            node_of(&graph, loss->track)->last_loss = loss->end;
    g_autoptr(GPtrArray) stuck = g_ptr_array_new();
    MAP_FOR_EACH(struct node, node, nodes)
        if (is_stuck(&graph, node))
            g_ptr_array_add(stuck, node);
    g_ptr_array_sort(stuck, compare_waiters);
    POINTERS_FOR_EACH(struct node, node, stuck)
        if (node->state == UNSEEN)
            search_from(&graph, node);
    return graph.deadlocks;
}
