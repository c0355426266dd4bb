#include "cli/progress.h"

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum { BAR_WIDTH = 30, DRAW_EVERY_US = 100000 };

#define ERASE_LINE "\r\033[K"

static bool is_drawn;

void progress_show(const char *stage, double share, const char *detail) {
    static gint64 due;
    gint64 now = g_get_monotonic_time();
    if (now < due)
        return;
    due = now + DRAW_EVERY_US;
    is_drawn = isatty(STDERR_FILENO) && g_strcmp0(getenv("TERM"), "dumb") != 0;
    if (!is_drawn)
        return;
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '#', (size_t)(CLAMP(share, 0, 1) * BAR_WIDTH));
    if (share >= 0)
        fprintf(stderr, ERASE_LINE "%-8s [%-*s] %3.0f%% %s", stage, BAR_WIDTH, bar,
                100 * MIN(share, 1), detail);
    else
        fprintf(stderr, ERASE_LINE "%s %s", stage, detail);
}

void progress_clear(void) {
    if (is_drawn)
        fputs(ERASE_LINE, stderr);
    is_drawn = false;
}
