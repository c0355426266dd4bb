#include "base/map.h"
#include "cli/progress.h"
#include "cli/stops.h"
#include "commands/diff.h"
#include "proto/quantity.h"
#include "record/turns.h"

#include <errno.h>
#include <inttypes.h>

enum { USUAL_MAX_PAIRS = 200, USUAL_WARM_UPS = 1 };
/* Judging takes longer as the pairs add up, so it waits until they have grown by this fraction. */
enum { JUDGE_EVERY = 16 };

struct limits {
    int64_t warm_ups, pairs;
    uint64_t ns; /* 0 for none */
};

static int parse_limits(struct limits *limits, struct command_line *line, struct error *err) {
    *limits = (struct limits){USUAL_WARM_UPS, USUAL_MAX_PAIRS};
    TRY(command_line_take_number(line, "warmup", 0, MAX_REPEATS, &limits->warm_ups, err));
    TRY(command_line_take_number(line, "repeat", 1, MAX_REPEATS, &limits->pairs, err));
    const char *time = command_line_take(line, "max-time");
    if (time && (!quantity_parse_time(time, strlen(time), &limits->ns) || !limits->ns))
        return error_set(err, -EINVAL,
                         "--max-time takes a time with a unit, such as 10min, not '%s'", time);
    return 0;
}

static struct comparison *judge(const struct turns *turns,
                                const struct comparison_options *options) {
    return comparison_new(turns->sides[BASE], turns->sides[NEW], options);
}

static unsigned count_open_zones(const struct comparison *comparison) {
    unsigned count = 0;
    ARRAY_FOR_EACH(const struct compared_zone, zone, comparison->zones)
        count += zone->is_open;
    return count;
}

/* Returns when the comparison is settled, a limit is reached, or a signal asks to stop. */
static int take_turns(struct turns *turns, const struct limits *limits,
                      const struct comparison_options *options, struct error *err) {
    gint64 start_us = g_get_monotonic_time();
    for (int64_t done = 0; done < limits->warm_ups && !stops_were_asked(); done++) {
        progress_show("warming up", -1, "");
        TRY(turns_warm_up(turns, err));
    }
    char detail[64] = "";
    for (int64_t pairs = 0, judge_at = 1; !stops_were_asked();) {
        double ns = 1e3 * (double)(g_get_monotonic_time() - start_us);
        double used = MAX((double)pairs / (double)limits->pairs,
                          limits->ns && pairs ? ns / (double)limits->ns : 0);
        if (used >= 1)
            break;
        progress_show("running", used, detail);
        TRY(turns_add_pair(turns, err));
        if (++pairs < judge_at)
            continue;
        judge_at = pairs + 1 + pairs / JUDGE_EVERY;
        CLEANUP(comparison_free) struct comparison *comparison = judge(turns, options);
        if (comparison_is_settled(comparison))
            break;
        g_snprintf(detail, sizeof(detail), "%" PRId64 "/%" PRId64 " pairs, %u undecided", pairs,
                   limits->pairs, count_open_zones(comparison));
    }
    return 0;
}

static void note_early_end(const struct comparison *comparison, const struct limits *limits,
                           struct table *table) {
    if (stops_were_asked())
        table_note(table, NOTE_STOPPED, "Stopped by a signal.");
    else if (!comparison_is_settled(comparison))
        table_note(table, NOTE_STOPPED, "Stopped at the limit of %s; a higher one may decide more.",
                   comparison->sides[BASE]->n_repeats < limits->pairs ? "--max-time" : "--repeat");
}

/* Without a file, there is no store for a suggested command to read. */
static void complete_suggestions(struct table *table, const char *output) {
    suggestions_complete(table->notes, &(struct suggestion_scope){.store = output ?: "FILE"});
    bool suggests = false;
    POINTERS_FOR_EACH(const struct note, note, table->notes)
        suggests |= note->command->len > 0;
    if (suggests && !output)
        table_note(table, NOTE_DETAIL, "To keep the runs in a FILE, give -o.");
}

static int run_compare(const struct command *command, struct command_line *line,
                       struct error *err) {
    (void)command;
    if (line->n_words != SIDES)
        return error_set(err, -EINVAL,
                         "compare takes two commands, each in quotes, as in `profctl compare "
                         "'./old --fast' './new --fast'`");
    const char *output = command_line_take(line, "output");
    struct limits limits;
    TRY(parse_limits(&limits, line, err));
    CLEANUP(renderer_free) struct renderer *renderer = NULL;
    TRY(command_line_renderer(line, &renderer, err));
    CLEANUP(runner_free) struct runner *runner = NULL;
    TRY(runner_new(&runner, line, err));
    CLEANUP(question_free) struct question *question = question_new(NULL);
    question->top = renderer->format->for_people ? DIFF_USUAL_ROWS : 0;
    struct comparison_options options = {.took_turns = true};
    TRY(diff_parse_options(&options, question, line, err));
    if (question->samples && !runner->sampling.hz)
        return error_set(err, -EINVAL, "--samples needs --sample, which takes them");
    CLEANUP(turns_free) struct turns *turns = NULL;
    TRY(turns_new(&turns, runner, line->words, &question->filter, err));
    turns->sides[BASE]->is_of_samples = turns->sides[NEW]->is_of_samples = question->samples;

    TRY(output ? recorder_new(&runner->recorder, output, err)
               : recorder_new_scratch(&runner->recorder, err));
    stops_hold();
    int result = take_turns(turns, &limits, &options, err);
    progress_clear();
    TRY(result);
    /* The daemon can leave the store as one file only if nothing is reading it. */
    database_free(STEAL(turns->database));
    TRY(recorder_finish(runner->recorder, err));
    if (turns->sides[BASE]->n_repeats == 0)
        return log_line("stopped before both commands had been recorded"), 128 + SIGINT;
    if (output) {
        g_autofree char *diff =
            g_strdup_printf("diff %" PRId64 " %" PRId64, turns->series[BASE].recording,
                            turns->series[NEW].recording);
        recorder_suggest(runner->recorder, diff);
    }
    /* A closed pipe may end this process as it prints, so the scratch store goes first. */
    recorder_free(STEAL(runner->recorder));

    CLEANUP(comparison_free) struct comparison *comparison = judge(turns, &options);
    CLEANUP(table_free) struct table *table = table_new(&renderer->sink);
    comparison_to_table(comparison, table);
    note_early_end(comparison, &limits, table);
    complete_suggestions(table, output);
    TRY(command_print(table, err));
    return stops_were_asked() ? 128 + SIGINT : diff_status(comparison);
}

static void print_more_help(void) {
    printf(
        "\nEach command is one quoted line for a shell. They take turns, in random order,\n"
        "until the answer is known. Their output is shown only if one fails.\n" DIFF_HELP_ON_RULES);
}

const struct command command_compare = {
    .name = "compare",
    .summary = "run two commands in turns, and compare their zones; --fail-if makes it a gate",
    .words = "BASE_COMMAND NEW_COMMAND",
    .examples = "profctl compare ./old/benchmark ./new/benchmark\n"
                "profctl compare --fail-if 'p50>5%' 'old/benchmark -q' './benchmark -q'\n"
                "profctl compare --functions --repeat 20 old/benchmark new/benchmark\n"
                "profctl compare -o both.profd --max-time 10min ./benchmark 'CACHE=0 ./benchmark'",
    .flags =
        (const struct flag[]){
            FLAGS_OF_GATE,
            {"repeat", 0, "N", "run each command at most N times (200)"},
            {"max-time", 0, "TIME", "start no more runs after this long"},
            {"warmup", 0, "N", "first run each command N times without recording (1)"},
            {"output", 'o', "FILE", "keep the runs of both in this portable file"},
            FLAG_FORMAT,
            {0},
        },
    .engine_options = DIFF_OPTIONS,
    .add_flags = runner_add_flags,
    .print_more_help = print_more_help,
    .run = run_compare,
};
