/* flame.h: a flame graph of a catalog's call paths, optionally compared with those of a base.
 * Zones with the same name share a box, so paths match across builds. Only the heaviest boxes are
 * kept. */
#pragma once

#include "base/text.h"
#include "export/export.h"

#include <stdio.h>
#include <yajl/yajl_gen.h>

#define FLAME_HELP_OF_BASE "colour the flame graph by the change from this run or store"
#define FLAME_HELP_OF_BY "split the flame graph by thread or process"
#define FLAME_HELP_OF_SAMPLES "draw the flame graph of sampled stacks, and not that of zones"
#define FLAME_HELP_OF_BLOCKED "draw the stacks where threads were blocked, weighted by the time"
extern const struct flag flame_flags[];

enum { FLAME_SAMPLED = -1 };
enum flame_side { FLAME_NEW, FLAME_BASE, FLAME_SIDES };

struct flame_frame {
    uint32_t parent, name, depth;
    struct flame_sums {
        int64_t count, total, self; /* the count is FLAME_SAMPLED for a sampled function */
    } sums[FLAME_SIDES];
};

struct flame {
    GArray *frames; /* heaviest first, so the root leads and each comes after its parent */
    GPtrArray *names;
    bool is_of_samples;         /* its paths are sampled stacks, and its counts are of samples */
    bool is_of_waits;           /* and those samples are waits */
    bool is_of_memory;          /* its times are bytes, and its counts are of blocks */
    struct database *base_file; /* NULL unless the base is in another store */
    struct catalog *base;       /* NULL without one */
    struct table *report;       /* notes on what is left out */
    struct table *base_report;  /* the base's title and warnings */
};

/* Reads the job's catalog as its flame_flags say. Warnings go to the job's report. */
int flame_new(struct flame **out, struct export_job *job, struct error *err);
void flame_free(struct flame *flame);
DEFINE_CLEANUP(struct flame *, flame_free)

/* A total or a self figure, for people. */
struct short_text flame_figure(const struct flame *flame, int64_t figure);
/* Writes the FlameData of web/common/flame_boxes.ts. */
void flame_to_json(const struct flame *flame, yajl_gen json);
/* Writes an <svg> element that is a complete picture without a script, and also holds that JSON. It
 * starts @top pixels down in its parent. */
void flame_write(const struct flame *flame, FILE *out, int top);
int flame_height(const struct flame *flame);

/* The two formats that draw one. */
extern const struct exporter exporter_svg, exporter_html;
