/* diff.h: the comparison that `profctl diff` prints and the viewer shows, and what `profctl
 * compare` shares with it. */
#pragma once

#include "cli/command.h"
#include "diff/comparison.h"
#include "query/question.h"

enum { DIFF_USUAL_ROWS = 20 };

#define DIFF_OPTIONS "top sort process thread zone category where since until samples"
// clang-format off
#define FLAGS_OF_GATE                                                                              \
    {"fail-if", 0, "RULE", "fail if a zone rose by more, as in 'p99>10%'; may be repeated", true}, \
    {"min-change", 0, "TIME|N", "a smaller rise, in time or calls, never fails", true}
// clang-format on
#define DIFF_HELP_ON_RULES                                                                         \
    "Rules and --sort take self, total, count, p50, p90 or p99.\n"                                 \
    "Exit status: 0 passed or no gate, 1 failed, 2 an error, 3 cannot tell.\n"

struct diff_source {
    const char *store_path;          /* that runs are read from; NULL for the usual store */
    const char *url;                 /* of a fleet whose labels are compared instead, or NULL */
    bool (*interrupted)(void *data); /* may be NULL; see scan_status.h */
    void *interrupted_data;
};

/* Takes FLAGS_OF_GATE and DIFF_OPTIONS, which must be all the flags that @line has left. */
int diff_parse_options(struct comparison_options *options, struct question *question,
                       struct command_line *line, struct error *err);
/* The exit status. */
int diff_status(const struct comparison *comparison);
/* Compares the line's two words under its flags, and fills @table without finishing it. Returns
 * diff's exit status, or -errno. */
int diff_compare(struct command_line *line, const struct diff_source *source, int64_t usual_top,
                 struct table *table, struct error *err);
