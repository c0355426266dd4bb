/* runs and processes: what the store holds. */
#include "query/answers.h"

#include "base/map.h"
#include "base/text.h"
#include "query/warnings.h"
#include "store/db/schema.h"
#include "store/read/counts.h"
#include "store/read/run_dates.h"

struct run_sums {
    int64_t processes, threads, zones, lost, killed;
    const char *state; /* that of the process that matters most */
};

static int state_weight(const char *state) {
    static const char *const rising[] = {PROCESS_EXITED, PROCESS_CLIPPED, PROCESS_VANISHED,
                                         PROCESS_KILLED, PROCESS_CUT_OFF, PROCESS_INCOMPLETE,
                                         PROCESS_RUNNING};
    for (size_t i = 0; state && i < G_N_ELEMENTS(rising); i++)
        if (strcmp(rising[i], state) == 0)
            return (int)i + 1;
    return 0;
}

static const char *run_state(const struct run *run, const struct run_sums *sums) {
    if (!run->finished || state_weight(sums->state) > state_weight(PROCESS_KILLED))
        return sums->state ? sums->state : "no events";
    return run->signal ? PROCESS_KILLED : PROCESS_EXITED;
}

static void add_run(struct table *table, const struct run *run, const struct run_sums *sums) {
    const char *state = run_state(run, sums);
    g_autoptr(GString) ending = g_string_new(state);
    if (run->signal)
        g_string_append_printf(ending, ", signal %d", run->signal);
    else if (run->exit_status)
        g_string_append_printf(ending, ", status %d", run->exit_status);
    if (sums->killed && strcmp(state, PROCESS_KILLED) != 0)
        g_string_append_printf(ending, "; %s killed", text_count(sums->killed).text);
    TABLE_ROW(table, CELL_INT(run->id), CELL_INT(run->unix_start), CELL_INT(run->end - run->start),
              CELL_INT(sums->processes), CELL_INT(sums->threads), CELL_INT(sums->zones),
              CELL_INT(sums->lost), CELL_STRING(state), CELL_STRING(ending->str),
              run->finished && !run->signal ? CELL_INT(run->exit_status) : CELL_NONE,
              run->signal ? CELL_INT(run->signal) : CELL_NONE, CELL_INT(run->recording),
              CELL_BOOL(run->pinned), CELL_STRING(run->name), CELL_STRING(run->command),
              CELL_INT(run_date_of(run, run->end)));
}

static int answer_runs(struct catalog *catalog, const struct question *question,
                       struct table *table, struct error *err) {
    (void)err;
    TABLE_COLUMNS(table, {"run", "RUN"}, {"start_unix_ns", "STARTED", UNIT_DATE},
                  {"duration_ns", "LASTED", UNIT_DURATION},
                  {"processes", "PROCESSES", UNIT_COUNT, STYLE_OPTIONAL},
                  {"threads", "THREADS", UNIT_COUNT, STYLE_OPTIONAL},
                  {"zones", "ZONES", UNIT_COUNT}, {"lost", "LOST", UNIT_COUNT}, {"state"},
                  {"ending", "STATE", .style = STYLE_FOR_PEOPLE}, {"exit_status"}, {"signal"},
                  {"recording"}, {"pinned", "PINNED", .style = STYLE_IF_ANY},
                  {"name", "NAME", .style = STYLE_IF_ANY}, {"command", "COMMAND"},
                  {"end_unix_ns", .style = STYLE_LAST_KEY});
    g_autoptr(GHashTable) sums_by_run = map_new(g_free);
    POINTERS_FOR_EACH(const struct process, process, catalog->processes) {
        struct run_sums *sums = map_ensure(sums_by_run, (uint64_t)process->run->id, sizeof(*sums));
        sums->processes++;
        sums->threads += counts_threads(process, 0, true);
        sums->killed += strcmp(process->state, PROCESS_KILLED) == 0;
        sums->zones += process->zones;
        sums->lost += counts_lost(process, 0);
        if (state_weight(process->state) >= state_weight(sums->state))
            sums->state = process->state;
    }
    int64_t first = MAX(catalog->runs->len - question_limit(question), 0);
    for (guint i = (guint)first; i < catalog->runs->len; i++) {
        const struct run *run = catalog->runs->pdata[i];
        const struct run_sums *sums = map_ensure(sums_by_run, (uint64_t)run->id, sizeof(*sums));
        if (sums->processes || (!question->filter.process && !question->filter.labels))
            add_run(table, run, sums);
    }
    if (table->rows_added == 0)
        warnings_explain_nothing(catalog, table, "runs", "");
    return 0;
}

const struct question_kind question_runs = {
    .name = "runs",
    .summary = "list the recorded runs, oldest first",
    .options = OPTIONS_OF_RUNS "top",
    .examples = "profctl runs\nprofctl runs --top 5 --process 'server*'",
    .answer = answer_runs,
    .spans_all_runs = true,
};

static int answer_processes(struct catalog *catalog, const struct question *question,
                            struct table *table, struct error *err) {
    (void)question, (void)err;
    TABLE_COLUMNS(table, {"run", catalog->runs->len > 1 ? "RUN" : NULL}, {"pid", "PID"},
                  {"inner_pid"}, {"name", "PROCESS"}, {"start_ns", "STARTED", UNIT_TIME},
                  {"duration_ns", "LASTED", UNIT_DURATION},
                  {"threads", "THREADS", UNIT_COUNT, STYLE_OPTIONAL},
                  {"zones", "ZONES", UNIT_COUNT}, {"lost", "LOST", UNIT_COUNT}, {"state", "STATE"},
                  {"cause", "CAUSE", .style = STYLE_IF_ANY | STYLE_WRAP},
                  {"clock", "CLOCK", .style = STYLE_OPTIONAL}, {"clock_steps"},
                  {"labels", "LABELS", .style = STYLE_IF_ANY | STYLE_OPTIONAL}, {"command"});
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        TABLE_ROW(
            table, CELL_INT(process->run->id), CELL_INT(process->pid), CELL_INT(process->inner_pid),
            CELL_STRING(process->name), CELL_INT(process->start - process->run->start),
            CELL_INT(process->end - process->start), CELL_INT(counts_threads(process, 0, true)),
            CELL_INT(process->zones), CELL_INT(counts_lost(process, 0)),
            CELL_STRING(process->state), CELL_STRING(process->cause), CELL_STRING(process->clock),
            CELL_INT(process->clock_steps), CELL_STRING(process->labels),
            CELL_STRING(process->command));
    if (table->rows_added == 0)
        warnings_explain_nothing(catalog, table, "processes", HOW_TO_RECORD_ZONES);
    return 0;
}

const struct question_kind question_processes = {
    .name = "processes",
    .summary = "list a run's processes, and how each ended",
    .options = OPTIONS_OF_RUNS,
    .examples = "profctl processes\nprofctl processes --run 3 --format json",
    .answer = answer_processes,
};
