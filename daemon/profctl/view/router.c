#include "view/router.h"

#include "view/route.h"
#include "view/store_pool.h"
#include "web_assets.h"

#include <errno.h>
#include <semaphore.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

static const struct route *const routes[] = {
    &route_page, &route_timeline, &route_changes,   &route_tile,   &route_slice, &route_flows,
    &route_ask,  &route_flame,    &route_histogram, &route_source, NULL,
};

enum { TOKEN_BYTES = 24, TOKEN_DIGITS = 2 * TOKEN_BYTES };
enum { DRAWING_TURNS = 4, QUESTION_TURNS = 3, FOLLOWING_NICENESS = 15 };

#define JSON_TYPE "application/json"

struct router {
    struct view *view;
    char token[TOKEN_DIGITS + 1];
    char **headers;
    sem_t drawing_turns, question_turns;
};

DEFINE_CLEANUP(yajl_gen, yajl_gen_free)

static void append_json(void *bytes, const char *text, size_t length) {
    bytes_add(bytes, text, length);
}

static yajl_gen json_appending_to(struct bytes *bytes) {
    yajl_gen json = yajl_gen_alloc(NULL);
    yajl_gen_config(json, yajl_gen_print_callback, append_json, bytes);
    return json;
}

static void write_error(const struct router *router, struct http_exchange *exchange,
                        const struct error *err) {
    exchange->type = JSON_TYPE;
    exchange->body.length = 0;
    CLEANUP(yajl_gen_free) yajl_gen json = json_appending_to(&exchange->body);
    yajl_gen_map_open(json);
    json_member(json, "error", CELL_STRING(err->text));
    if (err->suggestion[0]) {
        CLEANUP(note_free) struct note *note = suggestion_of_error(err, &router->view->scope);
        json_texts(json, "command", note->command);
    }
    yajl_gen_map_close(json);
}

static void refuse(void *router, struct http_exchange *exchange, const char *reason) {
    struct error err;
    error_format(&err, "%s", reason);
    write_error(router, exchange, &err);
}

static enum http_status status_of(int code) {
    switch (-code) {
    case EINVAL:
    case ERANGE:
    case E2BIG:
    case EROFS:
    case ETIMEDOUT:
        return HTTP_BAD_REQUEST;
    case EACCES:
        return HTTP_FORBIDDEN;
    case ENOENT:
    case ENODATA:
        return HTTP_NOT_FOUND;
    case EOPNOTSUPP:
        return HTTP_METHOD_NOT_ALLOWED;
    default:
        return HTTP_INTERNAL_ERROR;
    }
}

/* It takes the same time wherever the first wrong digit is. */
static bool is_token(const struct router *router, const char *text) {
    if (!text || strlen(text) != TOKEN_DIGITS)
        return false;
    volatile int difference = 0;
    for (size_t i = 0; i < TOKEN_DIGITS; i++)
        difference |= text[i] ^ router->token[i];
    return difference == 0;
}

static int check_sender(const struct router *router, struct route_request *request,
                        struct error *err) {
    const char *origin = http_header(request->exchange, "Origin");
    /* Under `ssh -L`, only the Host header knows the port that the browser uses. */
    g_autofree char *own = g_strconcat("http://", http_header(request->exchange, "Host"), NULL);
    if (origin && g_ascii_strcasecmp(origin, own) != 0)
        return error_set(err, -EACCES, "the request comes from another site's page");
    const char *authorization = http_header(request->exchange, "Authorization");
    const char *token = route_take(request, "token");
    if (authorization && g_str_has_prefix(authorization, "Bearer "))
        token = authorization + strlen("Bearer ");
    if (!is_token(router, token))
        return error_set(err, -EACCES,
                         "the token is missing or wrong; open the address that `profctl view` "
                         "printed, which is new each time");
    return 0;
}

static int answer_drawing(const struct route *route, struct route_request *request,
                          struct error *err) {
    TRY(store_pool_take(request->view->store, &request->reader, err));
    request->database = request->reader->database;
    int result = route->answer(request, err);
    store_pool_give_back(request->view->store, request->reader);
    return result;
}

struct asked {
    const struct route *route;
    struct route_request *request;
    struct error *err;
    int result;
};

static void *run_question(void *data) {
    struct asked *asked = data;
    struct route_request *request = asked->request;
    /* Beside a busy program, the panels must delay neither the daemon nor the next picture. */
    if (g_get_monotonic_time() <= request->view->followed_until_us)
        setpriority(PRIO_PROCESS, (id_t)gettid(), FOLLOWING_NICENESS);
    CLEANUP(database_free) struct database *database = NULL;
    asked->result = store_pool_open(request->view->store, &database, asked->err);
    request->database = database;
    if (asked->result == 0)
        asked->result = asked->route->answer(request, asked->err);
    return NULL;
}

/* On a thread of its own, since a thread cannot raise its priority again. */
static int answer_question(const struct route *route, struct route_request *request,
                           struct error *err) {
    struct asked asked = {route, request, err};
    g_thread_join(g_thread_new("question", run_question, &asked));
    return asked.result;
}

static int answer_in_turn(struct router *router, const struct route *route,
                          struct route_request *request, struct error *err) {
    bool is_drawing = route->kind == ROUTE_DRAWING;
    sem_t *turns = is_drawing ? &router->drawing_turns : &router->question_turns;
    TEMP_FAILURE_RETRY(sem_wait(turns));
    int result = route_is_abandoned(request) ? error_set(err, -EINTR, "interrupted")
                 : is_drawing                ? answer_drawing(route, request, err)
                                             : answer_question(route, request, err);
    sem_post(turns);
    return result;
}

static int dispatch(struct router *router, struct route_request *request, struct error *err) {
    struct http_exchange *exchange = request->exchange;
    TRY(check_sender(router, request, err));
    if (!g_strv_contains((const char *[]){"GET", "HEAD", "POST", NULL}, exchange->method))
        return error_set(err, -EOPNOTSUPP, "the viewer only reads, so it takes GET and POST");
    const struct route *const *route = routes;
    while (*route && strcmp((*route)->path, exchange->path) != 0)
        route++;
    if (!*route)
        return error_set(err, -ENOENT, "there is nothing at %s", exchange->path);
    exchange->type = (*route)->type ? (*route)->type : JSON_TYPE;
    return (*route)->kind == ROUTE_PLAIN ? (*route)->answer(request, err)
                                         : answer_in_turn(router, *route, request, err);
}

static void copy_argument(void *name, void *value, void *arguments) {
    g_hash_table_insert(arguments, name, value);
}

static void answer(void *data, struct http_exchange *exchange) {
    struct router *router = data;
    g_autoptr(GHashTable) arguments = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_foreach(exchange->arguments, copy_argument, arguments);
    CLEANUP(yajl_gen_free) yajl_gen json = json_appending_to(&exchange->body);
    struct route_request request = {router->view, exchange, arguments, .body = &exchange->body,
                                    .json = json};
    struct error err;
    int result = dispatch(router, &request, &err);
    if (result >= 0)
        return;
    exchange->status = status_of(result);
    write_error(router, exchange, &err);
}

static char **make_headers(void) {
    g_autofree char *policy = g_strdup_printf(
        "default-src 'none'; script-src '%s'; style-src '%s'; connect-src 'self'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
        asset_viewer_html_script_hash, asset_viewer_html_style_hash);
    g_autoptr(GStrvBuilder) headers = g_strv_builder_new();
    g_strv_builder_add_many(headers, "Content-Security-Policy", policy, NULL);
    g_strv_builder_add_many(headers, "X-Content-Type-Options", "nosniff", NULL);
    g_strv_builder_add_many(headers, "Cross-Origin-Resource-Policy", "same-origin", NULL);
    g_strv_builder_add_many(headers, "Cross-Origin-Opener-Policy", "same-origin", NULL);
    /* The page's address has the token. With "no-referrer", a POST's Origin would be "null". */
    g_strv_builder_add_many(headers, "Referrer-Policy", "same-origin", NULL);
    return g_strv_builder_end(headers);
}

int router_new(struct router **out, struct view *view, struct error *err) {
    uint8_t random[TOKEN_BYTES];
    if (getrandom(random, sizeof(random), 0) != sizeof(random))
        return error_set(err, -EIO, "cannot make a token: %s", g_strerror(errno));
    struct router *router = *out = g_new0(struct router, 1);
    router->view = view;
    for (size_t i = 0; i < TOKEN_BYTES; i++)
        g_snprintf(router->token + 2 * i, 3, "%02x", random[i]);
    router->headers = make_headers();
    sem_init(&router->drawing_turns, 0, DRAWING_TURNS);
    sem_init(&router->question_turns, 0, QUESTION_TURNS);
    return 0;
}

void router_free(struct router *router) {
    if (!router)
        return;
    sem_destroy(&router->drawing_turns);
    sem_destroy(&router->question_turns);
    g_strfreev(router->headers);
    g_free(router);
}

const char *router_token(const struct router *router) {
    return router->token;
}

struct http_handler router_handler(struct router *router) {
    return (struct http_handler){answer, refuse, router, (const char *const *)router->headers};
}
