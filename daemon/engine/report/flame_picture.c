/* A flame graph as SVG, with the root at the top. Widths are percentages, so it fits any window. */
#include "report/flame.h"

#include "base/map.h"
#include "base/text.h"
#include "report/document.h"
#include "table/render.h"

#include <math.h>

/* web/common/flame.ts draws with the same measures. */
enum { ROW_HEIGHT = 18, CHANGE_SHADES = 4 };
enum { WARM_SHADES = 8, MAX_DRAWN = 1500, LONGEST_NAME = 200 };
#define NARROWEST_PERCENT 0.1
#define NARROWEST_LABEL_PERCENT 2
/* The strongest shade always stands for at least this share of all the time. Otherwise the tiny
 * differences between two equal runs would get strong colours. */
#define MIN_STRONG_CHANGE 0.05

struct shade {
    char class[16];
};

static const struct flame_frame *frames_of(const struct flame *flame) {
    return (const struct flame_frame *)flame->frames->data;
}

static double change_in_self(const struct flame_frame *frame) {
    return (double)(frame->sums[FLAME_NEW].self - frame->sums[FLAME_BASE].self);
}

static double strongest_change(const struct flame *flame) {
    double strongest = MAX(MIN_STRONG_CHANGE * (double)frames_of(flame)->sums[FLAME_NEW].total, 1);
    ARRAY_FOR_EACH(const struct flame_frame, frame, flame->frames)
        strongest = MAX(strongest, fabs(change_in_self(frame)));
    return strongest;
}

static struct shade shade_of(const struct flame *flame, const struct flame_frame *frame,
                             double strongest) {
    struct shade shade = {"same"};
    double change = change_in_self(frame);
    int strength = (int)lround(fabs(change) / strongest * CHANGE_SHADES);
    if (!flame->base_report && frame->depth > 0)
        snprintf(shade.class, sizeof(shade.class), "warm%u",
                 g_str_hash(flame->names->pdata[frame->name]) % WARM_SHADES);
    else if (flame->base_report && strength > 0)
        snprintf(shade.class, sizeof(shade.class), "%s%c", change > 0 ? "more" : "less",
                 '0' + strength);
    return shade;
}

static double percent_of(const struct flame *flame, const struct flame_frame *frame) {
    return 100 * (double)frame->sums[FLAME_NEW].total /
           (double)MAX(frames_of(flame)->sums[FLAME_NEW].total, 1);
}

static bool is_drawn(const struct flame *flame, const struct flame_frame *frame) {
    return frame - frames_of(flame) < MAX_DRAWN && percent_of(flame, frame) >= NARROWEST_PERCENT;
}

int flame_height(const struct flame *flame) {
    uint32_t deepest = 0;
    ARRAY_FOR_EACH(const struct flame_frame, frame, flame->frames)
        if (is_drawn(flame, frame))
            deepest = MAX(deepest, frame->depth);
    return (int)(deepest + 1) * ROW_HEIGHT;
}

/* An inner <svg> cuts its label off at its edge, whatever the font. */
static void draw_frame(const struct flame *flame, const struct flame_frame *frame, double left,
                       struct shade shade, FILE *out) {
    g_autofree char *name = text_clip(flame->names->pdata[frame->name], LONGEST_NAME, FALSE);
    double percent = percent_of(flame, frame);
    fprintf(out, "<svg x=\"%.2f%%\" y=\"%u\" width=\"%.2f%%\" height=\"%d\" class=\"%s\">", left,
            frame->depth * ROW_HEIGHT, percent, ROW_HEIGHT, shade.class);
    render_element(out, "<title>", name, ": ");
    fprintf(out, "%s, %.1f%%</title><rect width=\"100%%\" height=\"100%%\"/>",
            flame_figure(flame, frame->sums[FLAME_NEW].total).text, percent);
    if (percent >= NARROWEST_LABEL_PERCENT)
        render_element(out, "<text x=\"4\" y=\"13\">", name, "</text>");
    fputs("</svg>\n", out);
}

void flame_write(const struct flame *flame, FILE *out, int top) {
    double strongest = strongest_change(flame);
    fprintf(out,
            "<svg class=\"flame\" y=\"%d\" width=\"100%%\" height=\"%d\" role=\"img\" "
            "aria-label=\"Flame graph\">\n<g>\n",
            top, flame_height(flame));
    g_autofree double *next_lefts = g_new0(double, flame->frames->len);
    for (uint32_t index = 0; index < flame->frames->len; index++) {
        const struct flame_frame *frame = &frames_of(flame)[index];
        double left = next_lefts[frame->parent];
        next_lefts[frame->parent] += percent_of(flame, frame);
        next_lefts[index] = left;
        if (is_drawn(flame, frame))
            draw_frame(flame, frame, left, shade_of(flame, frame, strongest), out);
    }
    fputs("</g>\n<metadata>", out);
    yajl_gen json = json_in_markup_new(out);
    flame_to_json(flame, json);
    yajl_gen_free(json);
    fputs("</metadata>\n</svg>\n", out);
}
