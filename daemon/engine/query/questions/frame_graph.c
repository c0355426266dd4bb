#include "query/questions/frame_graph.h"

#include "analysis/event_filter.h"

#include <inttypes.h>
#include <math.h>

static int point_at(const struct process *process, int64_t time) {
    int64_t start = MAX(process->since, process->start), end = process_range_end(process);
    double part = (double)(time - start) / (double)MAX(end - start, 1);
    return (int)CLAMP(part * FRAME_GRAPH_POINTS, 0, FRAME_GRAPH_POINTS - 1);
}

void frame_graph_add(struct frame_graph *graph, const struct timed_frame *frame) {
    const struct process *process = frame->stats->name.process;
    for (int i = point_at(process, frame->start), last = point_at(process, frame->end); i <= last;
         i++)
        graph->points[i] = MAX(graph->points[i], frame->duration);
}

int64_t frame_graph_column(const struct frame_graph *graph, int column, int width) {
    int first = column * FRAME_GRAPH_POINTS / width;
    int64_t longest = graph->points[first];
    for (int i = first + 1; i < (column + 1) * FRAME_GRAPH_POINTS / width; i++)
        longest = MAX(longest, graph->points[i]);
    return longest;
}

char *frame_graph_draw(const struct frame_graph *graph, int width, int line, int height) {
    static const char *const eighths[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    double top = (double)MAX(frame_graph_column(graph, 0, 1), 1);
    GString *text = g_string_new(NULL);
    for (int column = 0; column < width; column++) {
        int bar = (int)ceil((double)frame_graph_column(graph, column, width) / top * height * 8);
        g_string_append(text, eighths[CLAMP(bar - line * 8, 0, 8)]);
    }
    return g_string_free(text, FALSE);
}

char *frame_graph_save(const struct frame_graph *graph) {
    GString *text = g_string_new(NULL);
    for (int i = 0; i < FRAME_GRAPH_POINTS; i++)
        g_string_append_printf(text, "%s%" PRId64, i ? " " : "", graph->points[i]);
    return g_string_free(text, FALSE);
}

struct frame_graph frame_graph_load(const char *text) {
    struct frame_graph graph;
    for (int i = 0; i < FRAME_GRAPH_POINTS; i++) {
        char *rest;
        int64_t point = g_ascii_strtoll(text, &rest, 10);
        graph.points[i] = MAX(point, 0);
        text = rest;
    }
    return graph;
}
