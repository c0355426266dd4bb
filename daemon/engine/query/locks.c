/* locks: how long each was waited for and held, and who held it while others waited. */
#include "query/answers.h"

#include "base/map.h"
#include "base/text.h"
#include "query/caveats.h"
#include "query/columns.h"
#include "query/ledger.h"
#include "query/listing.h"

#define VIEWS "lock holder thread"
enum view { PER_LOCK, PER_HOLDER, PER_THREAD };
#define SORT_KEYS "wait hold count contended blocking"
enum sort_key { BY_WAIT, BY_HOLD, BY_COUNT, BY_CONTENDED, BY_BLOCKING };
enum { USUAL_ROWS = 20 };

struct report {
    struct selection *selection;
    const struct ledger *ledger;
    struct table *table;
    struct listing *listing;
    enum sort_key key;
    GHashTable *first_named; /* by name, a lock that has it, or NULL if several do */
};

static void list_row(struct report *report, const void *row, const struct lock_sums *sums,
                     bool has_more) {
    const int64_t values[] = {sums->wait, sums->hold, sums->count, sums->contended, sums->blocking};
    if (has_more || sums->count || sums->failed || sums->wait || sums->hold || sums->blocking)
        listing_add(report->listing, row, values[report->key], sums->hold);
}

static void learn_names(struct report *report) {
    POINTERS_FOR_EACH(struct lock, lock, report->ledger->locks) {
        char *name = (char *)lock->origin->site->name;
        g_hash_table_insert(report->first_named, name,
                            g_hash_table_contains(report->first_named, name) ? NULL : lock);
    }
}

/* Locks that share a name are told apart by their addresses' ends. The caller frees it. */
static char *lock_label(const struct report *report, const struct lock *lock) {
    const char *name = lock->origin->site->name;
    return g_hash_table_lookup(report->first_named, name)
               ? g_strdup(name)
               : g_strdup_printf("%s@%06x", name, (unsigned)(lock->address & 0xffffff));
}

#define LOCK_COLUMNS(report)                                                                       \
    PROCESS_COLUMNS((report)->selection), {"label", "LOCK", .style = STYLE_FOR_PEOPLE}, {"name"},  \
        {"address"}, {"count", "TAKEN", UNIT_COUNT}, {"shared"}, {"recursive"},                    \
        {"contended", "CONTENDED", UNIT_COUNT, (report)->key == BY_BLOCKING ? STYLE_OPTIONAL : 0}, \
        {"failed"}, {"wait_ns", "WAIT", UNIT_DURATION}, {"hold_ns", "HOLD", UNIT_DURATION},        \
        {"shared_wait_ns"}, {                                                                      \
        "shared_hold_ns"                                                                           \
    }
#define LOCK_CELLS(lock, label, sums)                                                              \
    PROCESS_CELLS((lock)->process), CELL_STRING(label), CELL_STRING((lock)->origin->site->name),   \
        CELL_STRING(label_of_address((lock)->address).text), CELL_INT((sums).count),               \
        CELL_INT((sums).shared), CELL_INT((sums).recursive), CELL_INT((sums).contended),           \
        CELL_INT((sums).failed), CELL_INT((sums).wait), CELL_INT((sums).hold),                     \
        CELL_INT((sums).shared_wait), CELL_INT((sums).shared_hold)

static void add_lock(const struct report *report, const struct lock *lock) {
    const struct lock_use *use = lock->worst_use;
    const struct track_info *track = use ? process_track(lock->process, use->worst_track) : NULL;
    const char *zone = use ? origin_zone_name(use->origin) : NULL;
    g_autofree char *label = lock_label(report, lock);
    g_autofree char *holder =
        use ? g_strdup_printf("%s on %s", zone ? zone : "(no zone)", label_of_thread(track).text)
            : NULL;
    TABLE_ROW(report->table, LOCK_CELLS(lock, label, lock->sums), CELL_INT(lock->sums.blocking),
              CELL_STRING(holder), CELL_STRING(zone), track ? CELL_INT(track->tid) : CELL_NONE,
              CELL_STRING(track ? track->name : NULL), CELL_INT(lock->sums.failed),
              CELL_INT(lock->sums.shared), cell_percentile(&lock->waits, 50),
              cell_percentile(&lock->waits, 90), cell_percentile(&lock->waits, 100),
              cell_percentile(&lock->holds, 50), cell_percentile(&lock->holds, 90),
              cell_percentile(&lock->holds, 100), PLACE_CELLS(lock->origin->site),
              cell_percentile(&lock->waits, 99), cell_percentile(&lock->holds, 99),
              CELL_INT(lock->held), CELL_INT(lock->waiting), CELL_INT(lock->unmatched_unlocks));
}

static void add_locks(struct report *report) {
    enum { SELDOM = STYLE_FOR_PEOPLE | STYLE_IF_ANY | STYLE_OPTIONAL };
    TABLE_COLUMNS(report->table, LOCK_COLUMNS(report), {"blocking_ns"},
                  {"holder", "BLOCKED BY", .style = STYLE_FOR_PEOPLE | STYLE_IF_ANY},
                  {"holder_zone"}, {"holder_tid"}, {"holder_thread"},
                  {"failed_tries", "FAILED", UNIT_COUNT, SELDOM},
                  {"shared_takes", "SHARED", UNIT_COUNT, SELDOM}, {"wait_p50_ns"}, {"wait_p90_ns"},
                  {"wait_max_ns", "MAX WAIT", UNIT_DURATION, STYLE_OPTIONAL}, {"hold_p50_ns"},
                  {"hold_p90_ns"}, {"hold_max_ns", "MAX HOLD", UNIT_DURATION, STYLE_OPTIONAL},
                  PLACE_COLUMNS, {"wait_p99_ns", "P99 WAIT", UNIT_DURATION, STYLE_OPTIONAL},
                  {"hold_p99_ns", "P99 HOLD", UNIT_DURATION, STYLE_OPTIONAL}, {"held"}, {"waiting"},
                  {"unmatched_unlocks"});
    POINTERS_FOR_EACH(const struct lock, lock, report->ledger->locks)
        list_row(report, lock, &lock->sums, lock->unmatched_unlocks > 0);
    GPtrArray *rows = listing_rows(report->listing, report->table);
    POINTERS_FOR_EACH(const struct lock, lock, rows)
        add_lock(report, lock);
}

static void add_holders(struct report *report) {
    TABLE_COLUMNS(
        report->table, LOCK_COLUMNS(report), {"blocking_ns", "BLOCKING", UNIT_DURATION}, {"zone"},
        {"path"}, {"path_label", "ZONE PATH", .style = STYLE_FOR_PEOPLE | STYLE_KEEP_END},
        {"holder_tid"}, {"holder_thread", "WORST ON", .style = STYLE_IF_ANY | STYLE_OPTIONAL},
        PLACE_COLUMNS);
    POINTERS_FOR_EACH(const struct lock_use, use, report->ledger->uses)
        list_row(report, use, &use->sums, false);
    GPtrArray *rows = listing_rows(report->listing, report->table);
    POINTERS_FOR_EACH(const struct lock_use, use, rows) {
        const struct track_info *track =
            use->worst_blocking ? process_track(use->lock->process, use->worst_track) : NULL;
        g_autofree char *label = lock_label(report, use->lock);
        g_autofree char *path = origin_path(use->origin);
        TABLE_ROW(report->table, LOCK_CELLS(use->lock, label, use->sums),
                  CELL_INT(use->sums.blocking), CELL_STRING(origin_zone_name(use->origin)),
                  CELL_STRING(path), CELL_STRING(PATH_OR_NONE(path)),
                  track ? CELL_INT(track->tid) : CELL_NONE, CELL_STRING(track ? track->name : NULL),
                  PLACE_CELLS(use->origin->site));
    }
    caveats_of_zone_paths(report->selection, report->table);
}

static void add_threads(struct report *report) {
    TABLE_COLUMNS(report->table, LOCK_COLUMNS(report), {"blocking_ns", "BLOCKING", UNIT_DURATION},
                  THREAD_COLUMNS("THREAD", 0));
    POINTERS_FOR_EACH(const struct party, party, report->ledger->parties)
        list_row(report, party, &party->sums, false);
    GPtrArray *rows = listing_rows(report->listing, report->table);
    POINTERS_FOR_EACH(const struct party, party, rows) {
        const struct track_info *track = process_track(party->lock->process, party->track);
        g_autofree char *label = lock_label(report, party->lock);
        TABLE_ROW(report->table, LOCK_CELLS(party->lock, label, party->sums),
                  CELL_INT(party->sums.blocking), THREAD_CELLS(track));
    }
}

static void note_doubts(const struct report *report) {
    int64_t unmatched = 0, held = 0, waiting = 0;
    const struct process *with_past = NULL;
    POINTERS_FOR_EACH(const struct lock, lock, report->ledger->locks) {
        unmatched += lock->unmatched_unlocks;
        held += lock->held > 0;
        waiting += lock->waiting;
        if (!with_past && lock->unmatched_unlocks && caveats_may_have_past(lock->process))
            with_past = lock->process;
    }
    if (held || waiting)
        table_note(report->table,
                   "At the end, %s %s held and %s %s waiting; `profctl postmortem` says which.",
                   text_count(held).text, text_plural(held, "lock was", "locks were"),
                   text_count(waiting).text, text_plural(waiting, "thread was", "threads were"));
    caveats_of_found_mistakes(report->table, MISTAKE_UNMATCHED_UNLOCK, unmatched);
    if (with_past)
        caveats_of_past(report->table, with_past, true, "Locks taken");
    caveats_of_lost_halves(report->selection, report->table, LOSS_LOCKS,
                           "a lost release looks like a long hold, and a lost wait like none");
}

static int answer_locks(struct selection *selection, const struct question *question,
                        struct table *table, struct error *err) {
    int view, key;
    TRY(view = question_choice("by", question->by, VIEWS, err));
    TRY(key = question_choice("sort", question->sort, SORT_KEYS, err));
    CLEANUP(ledger_free) struct ledger *ledger = ledger_new();
    CLEANUP(cursor_free) struct cursor *cursor = cursor_new(selection, LEDGER_EVENTS, SCOPE_REPLAY);
    for (const struct item *item; (item = cursor_next(cursor));)
        ledger_apply(ledger, item);
    TRY(selection_check(selection, err));
    ledger_finish(ledger);

    CLEANUP(listing_free) struct listing *listing = listing_new(question_limit(question), 0);
    g_autoptr(GHashTable) first_named = g_hash_table_new(g_str_hash, g_str_equal);
    struct report report = {selection,
                            ledger,
                            table,
                            listing,
                            view == PER_HOLDER && !question->sort ? BY_BLOCKING : key,
                            first_named};
    learn_names(&report);
    (view == PER_LOCK ? add_locks : view == PER_HOLDER ? add_holders : add_threads)(&report);
    if (table->rows_added == 0)
        caveats_explain_nothing(selection, table, "lock events",
                                "So contention is unknown. Use `profctl record --locks`, "
                                "PROFD_LOCK or the C++ mutex wrappers.");
    note_doubts(&report);
    return 0;
}

const struct question_kind question_locks = {
    .name = "locks",
    .summary = "show waits for locks, and who caused them; --by lock, holder or thread; --sort "
               "wait, hold, count, contended or blocking",
    .options = OPTIONS_OF_EVENTS "top sort by",
    .examples = "profctl locks\nprofctl locks --by holder --thread render\n"
                "profctl locks --by thread --zone 'queue lock'",
    .answer = answer_locks,
    .inexact_after = 1 << LOSS_LOCKS,
    .rows_on_a_terminal = USUAL_ROWS,
};
