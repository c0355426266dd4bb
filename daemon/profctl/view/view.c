/* view: serves the timeline's page and its data to a browser, until Ctrl-C. */
#include "view/view.h"

#include "cli/ask.h"
#include "cli/stops.h"
#include "export/serve/browser.h"
#include "store/db/default_path.h"
#include "timeline/missing_outlines.h"
#include "view/daemon_link.h"
#include "view/outline_maker.h"
#include "view/redirect_file.h"
#include "view/router.h"
#include "view/timeline_cache.h"

#include <errno.h>
#include <malloc.h>

enum { MAX_MALLOC_ARENAS = 4 };

/* The user's own store may be missing, since the page fills when something is recorded. */
static int find_store(char **path, const char *given, const struct filter *filter,
                      struct error *err) {
    CLEANUP(database_free) struct database *database = NULL;
    int result = ask_open_current_store(&database, given, err);
    if (result == -ENOENT && !given && !filter->run) {
        *path = store_default_path();
        return 0;
    }
    TRY(result);
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    if (filter->run)
        TRY(catalog_new(&catalog, database, filter, err));
    *path = g_strdup(database->path);
    return 0;
}

static bool is_remote_session(void) {
    return getenv("SSH_CONNECTION") && !getenv("DISPLAY") && !getenv("WAYLAND_DISPLAY");
}

static void open_browser(char **redirect, const char *address) {
    struct error err;
    if (redirect_file_new(redirect, address, &err) < 0)
        log_line("%s; open the address yourself", err.text);
    else if (!browser_open(*redirect))
        log_line("xdg-open is not installed; open the address yourself");
}

static int serve(struct view *view, struct tcp_port *port, bool opens_browser, struct error *err) {
    CLEANUP(router_free) struct router *router = NULL;
    TRY(router_new(&router, view, err));
    CLEANUP(http_server_free) struct http_server *server = NULL;
    struct http_handler handler = router_handler(router);
    TRY(http_server_new(&server, port, &handler, err));

    unsigned number = tcp_port_number(port);
    g_autofree char *address =
        g_strdup_printf("http://127.0.0.1:%u/?token=%s", number, router_token(router));
    puts(address);
    fflush(stdout);
    CLEANUP(redirect_file_remove) char *redirect = NULL;
    if (is_remote_session())
        log_line("to open it on your own machine, forward the port: ssh -L %u:127.0.0.1:%u %s",
                 number, number, g_get_host_name());
    else if (opens_browser)
        open_browser(&redirect, address);
    log_line("serving until Ctrl-C");

    struct daemon_link link = {0};
    while (!stops_were_asked()) {
        daemon_link_step(&link, view);
        if (view->page_was_served)
            redirect_file_remove(STEAL(redirect));
    }
    daemon_link_clear(&link);
    return 0;
}

static int run_view(const struct command *command, struct command_line *line, struct error *err) {
    (void)command;
    bool opens_browser = !command_line_take(line, "no-open");
    struct tcp_port_options options = {.number = command_line_take(line, "port"),
                                       .admits_strangers = true};
    const char *given_path = command_line_take(line, "db");
    CLEANUP(question_free) struct question *question = question_new(NULL);
    TRY(question_set_options(question, line->values, err));
    g_autofree char *path = NULL;
    TRY(find_store(&path, given_path, &question->filter, err));
    CLEANUP(tcp_port_free) struct tcp_port *port = NULL;
    TRY(tcp_port_open(&port, &options, err));

    /* Before any thread starts, so that all of them block the signals. */
    stops_hold();
    signal(SIGPIPE, SIG_IGN);
    /* Each arena keeps the memory of the largest request that it has served. */
    mallopt(M_ARENA_MAX, MAX_MALLOC_ARENAS);
    CLEANUP(store_pool_free) struct store_pool *store = store_pool_new(path);
    CLEANUP(track_index_free) struct track_index *tracks = track_index_new();
    CLEANUP(timeline_cache_free)
    struct timeline_cache *timelines = timeline_cache_new(store, tracks);
    CLEANUP(tile_cache_free) struct tile_cache *tiles = tile_cache_new();
    struct view view = {line->scope, store, timelines, tiles, tracks};
    struct outline_maker *maker = outline_maker_start(&view, path);
    int result = serve(&view, port, opens_browser, err);
    if (outline_maker_stop(maker) || track_index_has_made_outlines(tracks)) {
        store_pool_free(STEAL(store));
        missing_outlines_finish(path, tracks);
    }
    return result;
}

const struct command command_view = {
    .name = "view",
    .summary = "show a timeline in the browser; it follows what is running now, or else shows the "
               "newest run",
    .examples = "profctl view\n"
                "profctl view --db game.profd\n"
                "ssh -t -L 8000:127.0.0.1:8000 HOST profctl view --port 8000",
    .flags =
        (const struct flag[]){
            {"db", 0, "FILE", "show this store, in place of the daemon's"},
            {"port", 0, "N", "serve on this TCP port of loopback, in place of any that is free"},
            {"no-open", 0, NULL, "print the address, and start no browser"},
            {0},
        },
    .engine_options = "run",
    .run = run_view,
};
