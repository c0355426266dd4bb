#include "query/recording.h"

#include "base/map.h"
#include "query/answers.h"
#include "query/caveats.h"
#include "store/schema.h"

#include <inttypes.h>

#define INEXACT "Inexact: "

int64_t recording_of_run(struct database *database, int64_t run) {
    return EXECUTE(database,
                   "SELECT ifnull(recording, id) FROM run"
                   " WHERE id = iif(?1, ?1, (SELECT max(id) FROM run))",
                   INTEGER(run));
}

static void add_process(struct side *side, unsigned repeat, struct process *process,
                        struct table *caveats) {
    struct totals totals = totals_read(process, 0);
    MAP_FOR_EACH(const struct tally, tally, totals.summary->tallies) {
        struct side_figures figures = {tally_count(tally), tally_total(tally),
                                       tally->sums[TALLY_SELF], tally->finished};
        if (figures.count > 0 || figures.total > 0)
            side_add(side, repeat, process_site(process, tally->site), &figures)->is_witness =
                !process_picks_site(process, tally->site);
    }
    caveats_of_totals(process, &totals, caveats);
    summary_free(totals.summary);
    side->zone_cost = MAX(side->zone_cost, process->zone_cost);
    if (strcmp(process->state, PROCESS_RUNNING) == 0 && process->until > process->end)
        table_note(caveats, INEXACT "%s (pid %" PRId64 ") is still running.", process->name,
                   process->pid);
}

/* Whatever would make `query` inexact does so here. */
static void take_caveats(struct side *side, const struct table *caveats) {
    POINTERS_FOR_EACH(const char, note, caveats->notes) {
        if (g_str_has_prefix(note, INEXACT))
            side_doubt(side, note + strlen(INEXACT));
        else
            side_note(side, note);
    }
    side->lost += table_get_field(caveats, "lost").integer;
    if (!table_get_field(caveats, "exact").integer && !side->doubts->len)
        side_doubt(side, "part of it is missing.");
}

static void note_ending(struct side *side, const struct run *run, struct table *caveats) {
    if (run->recorded && !run->finished)
        table_note(caveats, INEXACT "the command of run %" PRId64 " was not seen to end.", run->id);
    else if (!side->failure && run->signal)
        side->failure = g_strdup_printf("signal %d", run->signal);
    else if (!side->failure && run->exit_status)
        side->failure = g_strdup_printf("status %d", run->exit_status);
}

static int add_repeat(struct side *side, struct database *database, const struct filter *filter,
                      struct error *err) {
    CLEANUP(selection_free) struct selection *selection = NULL;
    TRY(selection_new(&selection, database, filter, err));
    CLEANUP(table_free) struct table *caveats = table_new(NULL);
    unsigned repeat = side->n_repeats++;
    POINTERS_FOR_EACH(struct process, process, selection->processes)
        add_process(side, repeat, process, caveats);
    POINTERS_FOR_EACH(const struct run, run, selection->runs)
        note_ending(side, run, caveats);
    if (side->zones->len == 0)
        caveats_explain_nothing(selection, caveats, "zones", HOW_TO_RECORD_ZONES);
    caveats_add(selection, &question_query, caveats);
    take_caveats(side, caveats);
    return selection_check(selection, err);
}

int recording_read(struct side *side, struct database *database, const struct filter *filter,
                   bool alone, struct error *err) {
    int64_t recording = alone ? 0 : recording_of_run(database, filter->run);
    if (!recording)
        return add_repeat(side, database, filter, err);
    struct filter repeat = *filter;
    repeat.run = 0;
    while ((repeat.run =
                EXECUTE(database, "SELECT min(id) FROM run WHERE id > ?1 AND ?2 IN (id, recording)",
                        INTEGER(repeat.run), INTEGER(recording))))
        TRY(add_repeat(side, database, &repeat, err));
    return database_check(database, err);
}
