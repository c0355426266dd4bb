#include "cli/command.h"
#include "report/flame.h"

#include <errno.h>

static int run_report(const struct command *command, struct command_line *line, struct error *err) {
    if (!g_hash_table_contains(line->values, "output"))
        return error_set(err, -EINVAL, "report needs a file: -o FILE.html");
    g_hash_table_insert(line->values, "format", "html");
    return command_export.run(command, line, err);
}

const struct command command_report = {
    .name = "report",
    .summary = "write a run as one web page that works offline; it has a flame graph, the ranking, "
               "latencies, frames, plots, locks, memory and losses",
    .examples = "profctl report -o run.html\n"
                "profctl report -o slow.html --since 10s --until 11s --by thread\n"
                "profctl report -o change.html --db new.profd --base old.profd",
    .flags =
        (const struct flag[]){
            {"output", 'o', "FILE", "the page to write; - for standard output"},
            {"base", 0, "RUN|FILE", FLAME_HELP_OF_BASE},
            {"by", 0, "WHAT", FLAME_HELP_OF_BY},
            {"samples", 0, NULL, FLAME_HELP_OF_SAMPLES},
            {"blocked", 0, NULL, FLAME_HELP_OF_BLOCKED},
            FLAG_DB,
            {0},
        },
    .engine_options = OPTIONS_OF_EVENTS,
    .run = run_report,
};
