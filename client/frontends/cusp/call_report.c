#include "call_report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RANKED = 50, INDENT = 3 };

static double in_ms(double ns) {
    return ns / 1e6;
}

static void write_row(FILE *out, int64_t ns, uint64_t calls) {
    fprintf(out, "%12.3f %10" PRIu64 "  ", in_ms((double)ns), calls);
}

/* CUSP's names are whole signatures, which it shows up to their last opening bracket. */
static void write_name(FILE *out, const struct call_function *function) {
    const char *name = function->site.name, *bracket = strrchr(name, '(');
    fwrite(name, 1, bracket && bracket > name ? (size_t)(bracket - name) : strlen(name), out);
    fputc('\n', out);
}

static int compare_slowest_first(const void *a, const void *b) {
    int64_t left = (*(struct call_node *const *)a)->total_ns,
            right = (*(struct call_node *const *)b)->total_ns;
    return (left < right) - (left > right);
}

static void sort_children(struct call_node *parent) {
    size_t count = 0;
    for (const struct call_node *child = parent->first_child; child; child = child->next_sibling)
        count++;
    struct call_node **children = count > 1 ? calloc(count, sizeof(*children)) : NULL;
    if (!children)
        return;
    count = 0;
    for (struct call_node *child = parent->first_child; child; child = child->next_sibling)
        children[count++] = child;
    qsort(children, count, sizeof(*children), compare_slowest_first);
    for (parent->first_child = NULL; count-- > 0; parent->first_child = children[count])
        children[count]->next_sibling = parent->first_child;
    free(children);
}

/* A node that has not been entered since a reset is not shown. */
static struct call_node *first_called(struct call_node *sibling) {
    while (sibling && !sibling->calls)
        sibling = sibling->next_sibling;
    return sibling;
}

static void write_children(FILE *out, struct call_node *parent, char *margin, size_t width) {
    sort_children(parent);
    for (struct call_node *child = first_called(parent->first_child), *next; child; child = next) {
        next = first_called(child->next_sibling);
        write_row(out, child->total_ns, child->calls);
        fprintf(out, "%.*s%s", (int)width, margin, next ? "|- " : "`- ");
        write_name(out, child->function);
        memset(margin + width, ' ', INDENT);
        margin[width] = next ? '|' : ' ';
        write_children(out, child, margin, width + INDENT);
    }
}

#define FOR_EACH_SCOPE(node, report)                                                               \
    for (struct reported_thread *each = (report)->threads; each; each = each->next)                \
        for (struct call_node *node = each->tree.root.first_child; node;                           \
             node = call_node_next(node))

/* Returns the number of all calls. */
static uint64_t total_by_function(const struct call_report *report) {
    uint64_t calls = 0;
    FOR_EACH_SCOPE(node, report) {
        node->function->self_ns = 0;
        node->function->calls = 0;
    }
    FOR_EACH_SCOPE(node, report) {
        node->function->self_ns += node->total_ns - node->inner_ns;
        node->function->calls += node->calls;
        calls += node->calls;
    }
    return calls;
}

static void write_ranking(const struct call_report *report, FILE *out) {
    struct call_function *top[MAX_RANKED + 1];
    size_t count = 0;
    FOR_EACH_SCOPE(node, report) {
        size_t place = 0;
        while (place < count && top[place] != node->function &&
               top[place]->self_ns >= node->function->self_ns)
            place++;
        if (!node->calls || (place < count && top[place] == node->function))
            continue;
        memmove(top + place + 1, top + place, (count - place) * sizeof(*top));
        top[place] = node->function;
        count += count < MAX_RANKED;
    }
    fprintf(out, "\n%12s %10s  %s\n", "self ms", "calls", "top functions");
    for (size_t i = 0; i < count; i++) {
        write_row(out, top[i]->self_ns, top[i]->calls);
        write_name(out, top[i]);
    }
}

void call_report_write(const struct call_report *report, FILE *out) {
    uint64_t calls = total_by_function(report);
    if (report->command)
        fprintf(out, "Command:  %s\n", report->command);
    fprintf(out, "Run time: %.3f ms\n", in_ms((double)report->run_ns));
    fprintf(out, "Overhead: %" PRIu64 " calls x %.0f ns = %.3f ms, not subtracted\n", calls,
            report->overhead_ns, in_ms((double)calls * report->overhead_ns));
    for (struct reported_thread *thread = report->threads; thread; thread = thread->next) {
        struct call_node *root = &thread->tree.root;
        char margin[INDENT * CALL_TREE_MAX_DEPTH] = "";
        if (!root->calls)
            continue;
        fprintf(out, "\n%12s %10s  %s\n", "total ms", "calls", "call tree");
        write_row(out, root->total_ns, root->calls);
        fprintf(out, "%s\n", thread->title);
        write_children(out, root, margin, 0);
    }
    write_ranking(report, out);
}
