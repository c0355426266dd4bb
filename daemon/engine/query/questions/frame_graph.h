/* frame_graph.h: the longest frame at each moment of a live view's range. A mean would hide the one
 * slow frame that the graph is there to show. */
#pragma once

#include "query/frame_summary.h"

enum { FRAME_GRAPH_POINTS = 240 };

/* Each point is an equal part of the range, the oldest first. It is 0 if no frame ran then. */
struct frame_graph {
    int64_t points[FRAME_GRAPH_POINTS];
};

void frame_graph_add(struct frame_graph *graph, const struct timed_frame *frame);
/* The longest frame in one of @width equal parts. */
int64_t frame_graph_column(const struct frame_graph *graph, int column, int width);
/* One of @height lines, counted from the bottom, which the longest frame fills. The caller frees
 * it. */
char *frame_graph_draw(const struct frame_graph *graph, int width, int line, int height);
/* The points with spaces between, for a table's cell. The caller frees it. */
char *frame_graph_save(const struct frame_graph *graph);
struct frame_graph frame_graph_load(const char *text);
