/* frame_summary.h: statistics of the frames of each name, or of zones that stand for frames. */
#pragma once

#include "analysis/by_name_map.h"
#include "table/top_n.h"
#include "trace/histogram.h"

#define FRAME_LOSS_CONSEQUENCE "a lost mark joins two frames, and shifts the later numbers"

enum frame_kind { FRAMES_OF_MARKS, FRAMES_OF_PAIRS, FRAMES_OF_ZONES, FRAME_KINDS };

struct timed_frame {
    const struct frame_stats *stats;
    int64_t number, start, end, duration;
    uint32_t track;
    uint32_t level; /* the depth, from 1, of the zone that stands for it; else 0 */
};

/* The figures are of the frames that the filters pick, without frame 0. */
struct frame_stats {
    struct named_record name;
    enum frame_kind kind;
    int64_t zones_seen; /* counts zones for FRAMES_OF_ZONES, picked or not, to number them */
    int64_t events, count, total, first_start, last_start, unbalanced, open;
    struct histogram durations;
    struct top_n *worst;        /* of struct timed_frame */
    struct timed_frame frame_0; /* its stats are NULL if the filters do not pick it */
};

struct frame_summary {
    struct by_name_map *stats[FRAME_KINDS];
    int64_t worst_kept; /* of each name */
    /* Unless NULL, this is given each picked frame, and frame 0 too. */
    void (*see)(void *data, const struct timed_frame *frame);
    void *data;
};

struct frame_summary *frame_summary_new(int64_t worst_kept);
void frame_summary_free(struct frame_summary *summary);
DEFINE_CLEANUP(struct frame_summary *, frame_summary_free)
void frame_summary_add_frames(struct frame_summary *summary, struct catalog *catalog);
/* Counts each zone and span that --zone or --category picks as a frame. */
void frame_summary_add_zones(struct frame_summary *summary, struct catalog *catalog);
