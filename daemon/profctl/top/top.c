#include "cli/ask.h"
#include "proto/quantity.h"
#include "top/ui_state.h"

#include <curses.h>
#include <errno.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>

enum { KEY_WAIT_MS = 50 };
#define USUAL_INTERVAL_NS INT64_C(1000000000)
#define MIN_INTERVAL_NS INT64_C(50000000)
#define SORT_KEYS "self total count p50 p99 max"

static volatile sig_atomic_t asked_to_stop;

static void ask_to_stop(int number) {
    (void)number;
    asked_to_stop = true;
}

static bool terminal_has_gone(void) {
    return poll(&(struct pollfd){.fd = STDIN_FILENO}, 1, 0) > 0;
}

static void interact(struct ui_state *ui_state) {
    ui_state_ask(ui_state);
    int64_t drawn = 0;
    for (bool changed = true; !ui_state->quits && !asked_to_stop && !terminal_has_gone();) {
        int64_t now = g_get_monotonic_time();
        if (ui_state_refresh(ui_state) || changed || now - drawn > G_USEC_PER_SEC) {
            screen_draw(ui_state);
            drawn = now;
        }
        wint_t key;
        int got = get_wch(&key);
        if ((changed = got != ERR))
            keys_apply(ui_state, key, got == KEY_CODE_YES);
    }
}

static int show_on_screen(struct ui_state *ui_state, struct error *err) {
    signal(SIGINT, ask_to_stop);
    signal(SIGTERM, ask_to_stop);
    /* Like the other commands, it writes UTF-8 whatever the locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    SCREEN *screen = newterm(NULL, stdout, stdin);
    bool can_draw = screen && tigetstr("cup");
    if (can_draw) {
        screen_start();
        timeout(KEY_WAIT_MS);
        interact(ui_state);
    }
    if (screen) {
        endwin();
        delscreen(screen);
    }
    if (!can_draw)
        return error_set(err, -ENOTTY,
                         "cannot draw on a terminal with TERM=%s; --format table prints once",
                         getenv("TERM") ? getenv("TERM") : "");
    return 0;
}

static int print_once(struct ui_state *ui_state, const char *path, const char *sort,
                      struct command_line *line, struct error *err) {
    CLEANUP(renderer_free) struct renderer *renderer = NULL;
    TRY(command_line_renderer(line, &renderer, err));
    g_autoptr(GHashTable) options = ui_state_options(ui_state, ui_state->place.focus);
    if (sort)
        g_hash_table_insert(options, "sort", (void *)sort);
    CLEANUP(table_free) struct table *table = table_new(&renderer->sink);
    int result = poller_ask_once(path, options, table, err);
    suggestions_complete(table->notes, &line->scope);
    return result < 0 && !table->failure ? result : command_print(table, err);
}

/* Checks the options first, so that a wrong flag or file gives an error before curses takes over
 * the screen. */
static int check_options(GHashTable *options, const char *path, struct error *err) {
    CLEANUP(question_free) struct question *question = question_new(&question_activity);
    TRY(question_set_options(question, options, err));
    CLEANUP(database_free) struct database *database = NULL;
    return path ? ask_open_store(&database, path, err) : 0;
}

static int run_top(const struct command *command, struct command_line *line, struct error *err) {
    (void)command;
    const char *path = command_line_take(line, "db"), *pane = command_line_take(line, "pane"),
               *every = command_line_take(line, "interval"),
               *sort = command_line_take(line, "sort");
    int focus, key;
    TRY(focus = question_choice("pane", pane ? pane : "zones", ACTIVITY_PANES, err));
    TRY(key = question_choice("sort", sort, focus == PANE_TREE ? "self total count" : SORT_KEYS,
                              err));
    uint64_t interval = USUAL_INTERVAL_NS;
    if (every &&
        (!quantity_parse_time(every, strlen(every), &interval) || interval < MIN_INTERVAL_NS))
        return error_set(err, -EINVAL, "--interval takes a time from 50ms up, not '%s'", every);

    CLEANUP(ui_state_free)
    struct ui_state *ui_state =
        ui_state_new(NULL, line->values, (struct ui_place){focus, pane != NULL});
    if (g_hash_table_contains(line->values, "format") || !isatty(STDIN_FILENO) ||
        !isatty(STDOUT_FILENO))
        return print_once(ui_state, path, sort, line, err);
    TRY(check_options(line->values, path, err));
    static const char *const columns[] = {"self_ns", "total_ns", "count",
                                          "p50_ns",  "p99_ns",   "max_ns"};
    if (sort)
        ui_state->panes[focus == PANE_TREE ? PANE_TREE : PANE_ZONES].sort = columns[key];
    CLEANUP(poller_free)
    struct poller *poller = poller_new(path, (int64_t)MIN(interval, TRACE_MAX_TIME));
    ui_state->poller = poller;
    return show_on_screen(ui_state, err);
}

static void print_keys(void) {
    printf("\nKeys:\n");
    for (const char *const *help = keys_help; *help; help += 2)
        command_print_entry(help[0], help[1]);
}

const struct command command_top = {
    .name = "top",
    .summary = "watch the running programs on a full screen; it covers the last 5 s, unless given "
               "--since; --sort self, total, count, p50, p99 or max; --pane processes, zones, "
               "tree, frames, plots, losses, locks, memory or messages",
    .examples = "profctl top\n"
                "profctl top --process game --sort p99 --since -60s\n"
                "profctl top --pane frames --format json",
    .flags =
        (const struct flag[]){
            {"pane", 0, "WHAT", "only this pane"},
            {"sort", 0, "KEY", "what to rank zones by"},
            {"interval", 0, "TIME", "how often to ask (1s)"},
            {"format", 0, "FORMAT", "table, json, csv, markdown or html (prints one pane once)"},
            FLAG_DB,
            {0},
        },
    .engine_options = ACTIVITY_OPTIONS,
    .print_more_help = print_keys,
    .run = run_top,
};
