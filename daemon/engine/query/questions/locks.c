/* locks: how long each was waited for and held, and who held it while others waited. */
#include "query/answers.h"

#include "base/map.h"
#include "base/text.h"
#include "query/columns.h"
#include "query/lock_summary.h"
#include "query/locks/deadlocks.h"
#include "query/warnings.h"
#include "table/top_n.h"

#define VIEWS "lock holder thread stack"
enum view { PER_LOCK, PER_HOLDER, PER_THREAD, PER_STACK };
#define SORT_KEYS "wait hold count contended blocking"
enum sort_key { BY_WAIT, BY_HOLD, BY_COUNT, BY_CONTENDED, BY_BLOCKING };
enum { USUAL_ROWS = 20 };

struct lock_report {
    struct catalog *catalog;
    struct lock_summary *summary;
    struct table *table;
    struct top_n *top_n; /* of lock ids, or of struct lock_user */
    enum sort_key key;
    GHashTable *name_is_unique;
    GHashTable *with_waiters; /* the processes in which a thread was waiting at the end */
    int64_t unmatched_unlocks, locks_held, threads_waiting;
    /* A process whose unmatched unlocks may be of holds from before it joined. */
    const struct process *with_past;
};

static const struct lock_identity *identity_of(const struct lock_report *report, uint32_t id) {
    return lock_ids_identity(lock_summary_ids(report->summary), id);
}

static const struct site *site_of(const struct lock_identity *lock) {
    return process_site(lock->process, lock->site);
}

static void list_row(struct lock_report *report, const void *row, const struct lock_sums *sums,
                     bool has_more) {
    const int64_t values[] = {sums->wait, sums->hold, sums->count, sums->contended, sums->blocking};
    if (has_more || sums->count || sums->failed || sums->wait || sums->hold || sums->blocking)
        top_n_add(report->top_n, row, values[report->key], sums->hold);
}

static void list_lock(struct lock_report *report, uint32_t id, enum view view) {
    const struct lock_identity *lock = identity_of(report, id);
    const struct lock_stats *stats = lock_summary_stats(report->summary, id);
    char *name = (char *)site_of(lock)->name;
    g_hash_table_insert(report->name_is_unique, name,
                        GINT_TO_POINTER(!g_hash_table_contains(report->name_is_unique, name)));
    report->unmatched_unlocks += stats->unmatched_unlocks;
    report->locks_held += stats->held > 0;
    report->threads_waiting += stats->waiting;
    if (stats->waiting)
        g_hash_table_add(report->with_waiters, lock->process);
    if (!report->with_past && stats->unmatched_unlocks && warnings_may_have_past(lock->process))
        report->with_past = lock->process;
    if (view == PER_LOCK)
        return list_row(report, GUINT_TO_POINTER(id), &stats->sums, stats->unmatched_unlocks > 0);
    for (const struct lock_user *user = stats->first_user; user; user = user->next)
        list_row(report, user, &user->sums, false);
}

/* Locks that share a name are told apart by the last digits of their addresses. The caller frees
 * the result. */
static char *lock_label(const struct lock_report *report, const struct lock_identity *lock) {
    const char *name = site_of(lock)->name;
    return g_hash_table_lookup(report->name_is_unique, name)
               ? g_strdup(name)
               : g_strdup_printf("%s@%06x", name, (unsigned)(lock->address & 0xffffff));
}

#define LOCK_COLUMNS(report)                                                                       \
    PROCESS_COLUMNS((report)->catalog), {"label", "LOCK", .style = STYLE_FOR_PEOPLE}, {"name"},    \
        {"address"}, {"count", "TAKEN", UNIT_COUNT}, {"shared"}, {"recursive"},                    \
        {"contended", "CONTENDED", UNIT_COUNT, (report)->key == BY_BLOCKING ? STYLE_OPTIONAL : 0}, \
        {"failed"}, {"wait_ns", "WAIT", UNIT_DURATION}, {"hold_ns", "HOLD", UNIT_DURATION},        \
        {"shared_wait_ns"}, {                                                                      \
        "shared_hold_ns"                                                                           \
    }
#define LOCK_CELLS(lock, label, sums)                                                              \
    PROCESS_CELLS((lock)->process), CELL_STRING(label), CELL_STRING(site_of(lock)->name),          \
        CELL_STRING(label_of_address((lock)->address).text), CELL_INT((sums).count),               \
        CELL_INT((sums).shared), CELL_INT((sums).recursive), CELL_INT((sums).contended),           \
        CELL_INT((sums).failed), CELL_INT((sums).wait), CELL_INT((sums).hold),                     \
        CELL_INT((sums).shared_wait), CELL_INT((sums).shared_hold)

/* The users that blocked others, waited and held the lock longest. Each is NULL if none did. */
struct worst_users {
    const struct lock_user *blocker, *waiter, *holder;
};

static struct worst_users find_worst_users(const struct lock_stats *stats) {
    struct worst_users worst = {0};
    for (const struct lock_user *user = stats->first_user; user; user = user->next) {
        if (user->sums.blocking > (worst.blocker ? worst.blocker->sums.blocking : 0))
            worst.blocker = user;
        if (user->sums.wait > (worst.waiter ? worst.waiter->sums.wait : 0))
            worst.waiter = user;
        if (user->sums.hold > (worst.holder ? worst.holder->sums.hold : 0))
            worst.holder = user;
    }
    return worst;
}

static struct lock_place place_of(const struct lock_user *user) {
    return user ? lock_place_of(user->call_site, user->stack)
                : (struct lock_place){.site.name = ""};
}

#define USER_CELLS(place, stack)                                                                   \
    CELL_STRING((place).site.name[0] ? (place).site.name : NULL), CELL_STRING((place).site.file),  \
        (place).site.file ? CELL_INT((place).site.line) : CELL_NONE,                               \
        CELL_STRING((stack)[0] ? (stack) : NULL)

static void add_lock(const struct lock_report *report, uint32_t id) {
    const struct lock_identity *lock = identity_of(report, id);
    const struct lock_stats *stats = lock_summary_stats(report->summary, id);
    struct worst_users worst = find_worst_users(stats);
    const struct track_info *track =
        worst.blocker ? process_track(lock->process, worst.blocker->worst_track) : NULL;
    struct lock_place blocker = place_of(worst.blocker), waiter = place_of(worst.waiter),
                      longest = place_of(worst.holder);
    const struct site *site = !site_of(lock)->line && longest.stack ? &longest.site : site_of(lock);
    g_autofree char *label = lock_label(report, lock);
    g_autofree char *blocker_text = lock_place_text(&blocker),
                    *waiter_text = lock_place_text(&waiter);
    g_autofree char *blocker_stack = lock_place_stack(&blocker),
                    *waiter_stack = lock_place_stack(&waiter);
    g_autofree char *holder =
        track ? g_strdup_printf("%s on %s", blocker_text ? blocker_text : "(no zone)",
                                label_of_thread_beside(
                                    track, process_track(lock->process, stats->longest_wait_track))
                                    .text)
              : NULL;
    TABLE_ROW(
        report->table, LOCK_CELLS(lock, label, stats->sums), CELL_INT(stats->sums.blocking),
        CELL_STRING(holder), CELL_STRING(blocker.zone), track ? CELL_INT(track->tid) : CELL_NONE,
        CELL_STRING(track ? track->name : NULL), CELL_INT(stats->sums.failed),
        CELL_INT(stats->sums.shared), cell_percentile(&stats->waits, 50),
        cell_percentile(&stats->waits, 90), cell_percentile(&stats->waits, 100),
        cell_percentile(&stats->holds, 50), cell_percentile(&stats->holds, 90),
        cell_percentile(&stats->holds, 100), PLACE_CELLS(site), cell_percentile(&stats->waits, 99),
        cell_percentile(&stats->holds, 99), CELL_INT(stats->held), CELL_INT(stats->waiting),
        CELL_INT(stats->unmatched_unlocks),
        stats->longest_wait ? CELL_TIME(lock->process, stats->longest_wait_start) : CELL_NONE,
        stats->longest_wait ? CELL_INT(process_track(lock->process, stats->longest_wait_track)->tid)
                            : CELL_NONE,
        USER_CELLS(blocker, blocker_stack), USER_CELLS(waiter, waiter_stack),
        CELL_STRING(waiter_text));
}

static void add_locks(struct lock_report *report) {
    enum { SELDOM = STYLE_FOR_PEOPLE | STYLE_IF_ANY | STYLE_OPTIONAL };
    TABLE_COLUMNS(
        report->table, LOCK_COLUMNS(report), {"blocking_ns"},
        {"holder", "BLOCKED BY", .style = STYLE_FOR_PEOPLE | STYLE_IF_ANY}, {"holder_zone"},
        {"holder_tid"}, {"holder_thread"}, {"failed_tries", "FAILED", UNIT_COUNT, SELDOM},
        {"shared_takes", "SHARED", UNIT_COUNT, SELDOM}, {"wait_p50_ns"}, {"wait_p90_ns"},
        {"wait_max_ns", "MAX WAIT", UNIT_DURATION, STYLE_OPTIONAL}, {"hold_p50_ns"},
        {"hold_p90_ns"}, {"hold_max_ns", "MAX HOLD", UNIT_DURATION, STYLE_OPTIONAL}, PLACE_COLUMNS,
        {"wait_p99_ns", "P99 WAIT", UNIT_DURATION, STYLE_OPTIONAL},
        {"hold_p99_ns", "P99 HOLD", UNIT_DURATION, STYLE_OPTIONAL}, {"held"}, {"waiting"},
        {"unmatched_unlocks"}, {"wait_max_time_ns"}, {"wait_max_tid"}, {"holder_function"},
        {"holder_file"}, {"holder_line"}, {"holder_stack"}, {"waiter_function"}, {"waiter_file"},
        {"waiter_line"}, {"waiter_stack"}, {"waiter", "WAITED IN", .style = SELDOM});
    GPtrArray *rows = top_n_rows(report->top_n, report->table);
    POINTERS_FOR_EACH(const void, id, rows)
        add_lock(report, GPOINTER_TO_UINT(id));
}

/* The caller frees it. A stack has its line, since a long one leaves no room for that column. */
static char *label_of_user(const struct lock_place *place, const char *path, enum view view) {
    if (view != PER_STACK || !place->stack)
        return g_strdup(path[0] ? path : place->site.name);
    g_autofree char *stack = call_stack_path(call_stack_own_part(place->stack));
    return place->site.line ? g_strdup_printf("%s (%s)", stack, label_of_place(&place->site).text)
                            : STEAL(stack);
}

static void add_holders(struct lock_report *report, enum view view) {
    TABLE_COLUMNS(report->table, LOCK_COLUMNS(report), {"blocking_ns", "BLOCKING", UNIT_DURATION},
                  {"zone"}, {"path"},
                  {"path_label", view == PER_STACK ? "STACK" : "TAKEN IN",
                   .style = STYLE_FOR_PEOPLE | STYLE_KEEP_END},
                  {"holder_tid"},
                  {"holder_thread", "WORST ON", .style = STYLE_IF_ANY | STYLE_OPTIONAL},
                  PLACE_COLUMNS, {"function"}, {"stack"}, {"frames"});
    GPtrArray *rows = top_n_rows(report->top_n, report->table);
    POINTERS_FOR_EACH(const struct lock_user, user, rows) {
        const struct lock_identity *lock = identity_of(report, user->lock_id);
        const struct track_info *track =
            user->worst_blocking ? process_track(lock->process, user->worst_track) : NULL;
        g_autofree char *label = lock_label(report, lock);
        g_autofree char *path = call_site_path(user->call_site);
        struct lock_place place = place_of(user);
        g_autofree char *stack = lock_place_stack(&place);
        g_autofree char *taken_in = label_of_user(&place, path, view);
        const char *frames =
            view == PER_STACK && place.stack ? call_stack_text(lock->process, place.stack) : NULL;
        TABLE_ROW(report->table, LOCK_CELLS(lock, label, user->sums), CELL_INT(user->sums.blocking),
                  CELL_STRING(call_site_zone_name(user->call_site)), CELL_STRING(path),
                  CELL_STRING(PATH_OR_NONE(taken_in)), track ? CELL_INT(track->tid) : CELL_NONE,
                  CELL_STRING(track ? track->name : NULL), PLACE_CELLS(&place.site),
                  CELL_STRING(place.site.name), CELL_STRING(stack), CELL_STRING(frames));
    }
    warnings_of_zone_paths(report->catalog, report->table);
}

static void add_threads(struct lock_report *report) {
    TABLE_COLUMNS(report->table, LOCK_COLUMNS(report), {"blocking_ns", "BLOCKING", UNIT_DURATION},
                  THREAD_COLUMNS("THREAD", 0));
    GPtrArray *rows = top_n_rows(report->top_n, report->table);
    POINTERS_FOR_EACH(const struct lock_user, user, rows) {
        const struct lock_identity *lock = identity_of(report, user->lock_id);
        const struct track_info *track = process_track(lock->process, user->key);
        g_autofree char *label = lock_label(report, lock);
        TABLE_ROW(report->table, LOCK_CELLS(lock, label, user->sums), CELL_INT(user->sums.blocking),
                  THREAD_CELLS(track));
    }
}

static void note_doubts(const struct lock_report *report) {
    int64_t held = report->locks_held, waiting = report->threads_waiting;
    /* A live view looks for deadlocks itself, since they may be older than its range. */
    POINTERS_FOR_EACH(struct process, process, report->catalog->processes)
        if (g_hash_table_contains(report->with_waiters, process) && !report->catalog->filter.recent)
            deadlocks_note(process, report->table);
    if (held || waiting)
        note_suggest(table_note(report->table, NOTE_DETAIL,
                                "At the end, %s %s held and %s %s waiting; see",
                                text_count(held).text, text_plural(held, "lock was", "locks were"),
                                text_count(waiting).text,
                                text_plural(waiting, "thread was", "threads were")),
                     "postmortem");
    warnings_of_found_mistakes(report->table, MISTAKE_UNMATCHED_UNLOCK, report->unmatched_unlocks);
    if (report->with_past)
        warnings_of_past(report->table, report->with_past, true, "Locks taken");
    warnings_of_lost_halves(report->catalog, report->table, LOSS_LOCKS,
                            "a lost release looks like a long hold, and a lost wait like none");
}

static int answer_locks(struct catalog *catalog, const struct question *question,
                        struct table *table, struct error *err) {
    int view, key;
    TRY(view = question_choice("by", question->by, VIEWS, err));
    TRY(key = question_choice("sort", question->sort, SORT_KEYS, err));
    CLEANUP(lock_summary_free)
    struct lock_summary *summary =
        lock_summary_read(catalog, view == PER_THREAD  ? USERS_ARE_THREADS
                                   : view == PER_STACK ? USERS_ARE_STACKS
                                                       : USERS_ARE_LINES);
    TRY(catalog_check(catalog, err));

    CLEANUP(top_n_free)
    struct top_n *top_n =
        top_n_new(question_limit(question), view == PER_LOCK ? 0 : sizeof(struct lock_user));
    g_autoptr(GHashTable) name_is_unique = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) with_waiters = map_new(NULL);
    struct lock_report report = {
        catalog,
        summary,
        table,
        top_n,
        (view == PER_HOLDER || view == PER_STACK) && !question->sort ? BY_BLOCKING : key,
        name_is_unique,
        with_waiters};
    for (uint32_t id = 1; id <= lock_summary_ids(summary)->identities->len; id++)
        list_lock(&report, id, view);
    if (view == PER_LOCK)
        add_locks(&report);
    else if (view == PER_THREAD)
        add_threads(&report);
    else
        add_holders(&report, view);
    if (table->rows_added == 0)
        warnings_explain_nothing(catalog, table, "lock events",
                                 "So contention is unknown. Use `profctl record --locks`, "
                                 "PROFD_LOCK or the C++ mutex wrappers.");
    note_doubts(&report);
    return 0;
}

const struct question_kind question_locks = {
    .name = "locks",
    .summary =
        "show waits for locks, and who caused them; --by lock, holder, thread or stack; --sort "
        "wait, hold, count, contended or blocking",
    .options = OPTIONS_OF_EVENTS "top sort by",
    .examples = "profctl locks\nprofctl locks --by holder --thread render\n"
                "profctl locks --by stack --sort wait\n"
                "profctl locks --by thread --zone 'queue lock'",
    .answer = answer_locks,
    .inexact_after = 1 << LOSS_LOCKS,
    .rows_on_a_terminal = USUAL_ROWS,
};
