#include "fleet/clickhouse/clickhouse.h"

#include "base/map.h"
#include "fleet/clickhouse/credentials.h"
#include "fleet/clickhouse/row_binary.h"

#include <errno.h>

/* Otherwise a server queues rows for other shards, and a checkpoint could arrive without them. */
#define WAIT_FOR_SHARDS "&insert_distributed_sync=1"
/* Otherwise a server that buffers inserts may answer before it has stored the rows. */
#define WAIT_FOR_STORAGE "wait_for_async_insert"

enum { HTTP_OK = 200, SAME_TIME_S = 1 };

struct address {
    char *name;
    char *prefix; /* the URL, ready for another parameter */
};

struct clickhouse {
    struct http *http;
    GArray *addresses;
    guint current;
    bool has_async_inserts; /* a server without them refuses WAIT_FOR_STORAGE */
    struct bytes reply;
};

static void address_clear(void *data) {
    struct address *address = data;
    g_free(address->name);
    g_free(address->prefix);
}

/* No message repeats the URL, since a wrong one may hold a password. */
static int add_address(GArray *addresses, GUri *uri, struct error *err) {
    if (!uri)
        return error_set(err, -EINVAL,
                         "ClickHouse's URL must be like http://HOST:8123 or https://HOST:8443");
    const char *query = g_uri_get_query(uri), *path = g_uri_get_path(uri);
    g_autofree char *parameters = g_strconcat(query ? query : "", query ? "&" : "", NULL);
    struct address address = {http_server_name(uri)};
    address.prefix = g_strconcat(address.name, path[0] ? path : "/", "?", parameters, NULL);
    g_array_append_val(addresses, address);
    return 0;
}

int clickhouse_new(struct clickhouse **out, const char *urls, struct error *err) {
    g_autofree char *plain = g_uri_unescape_string(urls, NULL);
    if (g_regex_match_simple("@|[?&](user|password)=", plain ? plain : urls,
                             G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return error_set(err, -EINVAL,
                         "anyone can read a command's arguments, so ClickHouse's URL may hold no "
                         "user or password; set " CREDENTIALS_USER " and " CREDENTIALS_PASSWORD
                         ", or name a file in " CREDENTIALS_FILE);
    CLEANUP(clickhouse_free) struct clickhouse *server = g_new0(struct clickhouse, 1);
    server->addresses = g_array_new(FALSE, FALSE, sizeof(struct address));
    g_array_set_clear_func(server->addresses, address_clear);
    g_auto(GStrv) list = g_strsplit(urls[0] ? urls : " ", ",", -1);
    g_autoptr(GPtrArray) uris = g_ptr_array_new_with_free_func((GDestroyNotify)g_uri_unref);
    for (char **url = list; *url; url++) {
        g_autoptr(GUri) uri = http_parse_url(g_strstrip(*url));
        TRY(add_address(server->addresses, uri, err));
        g_ptr_array_add(uris, STEAL(uri));
    }
    TRY(credentials_open(&server->http, uris, err));
    *out = STEAL(server);
    return 0;
}

void clickhouse_free(struct clickhouse *server) {
    if (!server)
        return;
    http_free(server->http);
    g_array_unref(server->addresses);
    bytes_clear(&server->reply);
    g_free(server);
}

static const struct address *current_address(const struct clickhouse *server) {
    return &g_array_index(server->addresses, struct address, server->current);
}

unsigned clickhouse_url_count(const struct clickhouse *server) {
    return server->addresses->len;
}

const char *clickhouse_name(const struct clickhouse *server) {
    return current_address(server)->name;
}

static int refusal(const struct clickhouse *server, int status, struct error *err) {
    g_autofree char *line =
        http_quote(server->http, reader_of(server->reply.data, server->reply.length));
    /* A shard that lacks a table is reported like one that is down, so only the message tells them
     * apart. */
    bool lacks_table = g_regex_match_simple("Code: 60\\b|There is no table", line, 0, 0);
    return error_set(err, lacks_table ? -ENOENT : -EREMOTEIO, "%s answered %d: %s",
                     clickhouse_name(server), status, line);
}

static int post_to_current(struct clickhouse *server, const char *parameters,
                           struct http_request request, struct error *err) {
    /* Otherwise an error that comes after the first rows is sent with a status of 200. */
    g_autofree char *url =
        g_strconcat(current_address(server)->prefix, "wait_end_of_query=1", parameters, NULL);
    request.url = url;
    struct error cause;
    int status = http_post(server->http, &request, &server->reply, &cause);
    if (status < 0)
        return error_set(err, status, "no answer from %s: %s", clickhouse_name(server), cause.text);
    return status == HTTP_OK ? 0 : refusal(server, status, err);
}

static int post(struct clickhouse *server, const char *parameters, struct http_request request,
                struct error *err) {
    for (guint tries = 1;; tries++) {
        int result = post_to_current(server, parameters, request, err);
        if (result != -ENOTCONN || tries == server->addresses->len)
            return result;
        server->current = (server->current + 1) % server->addresses->len;
    }
}

static struct http_request request_of(const char *sql) {
    return (struct http_request){.body = {(uint8_t *)sql, strlen(sql)}};
}

int clickhouse_execute(struct clickhouse *server, const char *sql, struct error *err) {
    return post(server, "", request_of(sql), err);
}

int clickhouse_execute_on_each(struct clickhouse *server, const char *sql, struct error *err) {
    for (guint i = 0; i < server->addresses->len; i++) {
        server->current = (server->current + 1) % server->addresses->len;
        TRY(post_to_current(server, "", request_of(sql), err));
    }
    return 0;
}

static GString *query_parameter(const char *start, const char *rest) {
    g_autofree char *sql = g_strconcat(start, rest, " FORMAT RowBinary", NULL);
    return g_string_append_uri_escaped(g_string_new("&query="), sql, NULL, FALSE);
}

int clickhouse_clock_skew(struct clickhouse *server, int64_t *ns, struct error *err) {
    int64_t asked = g_get_real_time() / G_USEC_PER_SEC;
    struct reader rows;
    TRY(clickhouse_select(server, "SELECT toUInt32(now())", NULL, &rows, err));
    int64_t theirs = row_integer(&rows, 4), answered = g_get_real_time() / G_USEC_PER_SEC;
    bool agrees = theirs >= asked - SAME_TIME_S && theirs <= answered + SAME_TIME_S;
    *ns = agrees ? 0 : (theirs - answered) * NS_IN_A_SECOND;
    return clickhouse_check_rows(server, &rows, err);
}

int clickhouse_prepare_inserts(struct clickhouse *server, struct error *err) {
    struct reader rows;
    TRY(clickhouse_select(
        server, "SELECT toUInt8(1) FROM system.settings WHERE name = '" WAIT_FOR_STORAGE "'", NULL,
        &rows, err));
    server->has_async_inserts = row_follows(&rows) && row_integer(&rows, 1);
    return clickhouse_check_rows(server, &rows, err);
}

/* These come after the URL's own parameters, so they override those and the user's profile. */
static const char *insert_settings(const struct clickhouse *server) {
    return server->has_async_inserts ? WAIT_FOR_SHARDS "&" WAIT_FOR_STORAGE "=1" : WAIT_FOR_SHARDS;
}

int clickhouse_insert(struct clickhouse *server, const char *into, struct bytes rows, bool compress,
                      struct error *err) {
    g_autoptr(GString) parameters = query_parameter("INSERT INTO ", into);
    g_string_append(parameters, insert_settings(server));
    TRY(post(server, parameters->str,
             (struct http_request){.body = rows, .encoding = compress ? HTTP_DEFLATE : HTTP_PLAIN},
             err));
    /* ClickHouse answers a successful insert with an empty body. Any other body is a late error, or
     * comes from another kind of server. */
    return server->reply.length ? refusal(server, HTTP_OK, err) : 0;
}

int clickhouse_insert_selected(struct clickhouse *server, const char *into_select,
                               struct error *err) {
    g_autofree char *sql = g_strconcat("INSERT INTO ", into_select, NULL);
    return post(server, insert_settings(server), request_of(sql), err);
}

static void set_clear(void *data) {
    bytes_clear(&((struct http_file *)data)->content);
}

GArray *clickhouse_sets_new(void) {
    GArray *sets = g_array_new(FALSE, FALSE, sizeof(struct http_file));
    g_array_set_clear_func(sets, set_clear);
    return sets;
}

void clickhouse_add_set(GArray *sets, const char *name, const GPtrArray *strings) {
    struct http_file set = {name};
    POINTERS_FOR_EACH(const char, string, strings)
        row_add_string(&set.content, string);
    g_array_append_val(sets, set);
}

int clickhouse_select(struct clickhouse *server, const char *sql, const GArray *sets,
                      struct reader *rows, struct error *err) {
    g_autoptr(GString) parameters = query_parameter(sql, "");
    if (sets)
        ARRAY_FOR_EACH(const struct http_file, set, sets)
            g_string_append_printf(parameters, "&%s_format=RowBinary&%s_structure=item%%20String",
                                   set->name, set->name);
    TRY(post(server, parameters->str, (struct http_request){.files = sets}, err));
    *rows = reader_of(server->reply.data, server->reply.length);
    return 0;
}

int clickhouse_check_rows(const struct clickhouse *server, const struct reader *rows,
                          struct error *err) {
    if (rows->broken || reader_left(rows))
        return error_set(err, -EPROTO,
                         "the answer from %s cannot be read; is that ClickHouse's HTTP port, and "
                         "are its profd_ tables as profctl made them?",
                         clickhouse_name(server));
    return 0;
}

int clickhouse_select_strings(struct clickhouse *server, const char *sql, const GArray *sets,
                              GPtrArray *strings, GStringChunk *texts, struct error *err) {
    struct reader rows;
    TRY(clickhouse_select(server, sql, sets, &rows, err));
    while (row_follows(&rows))
        g_ptr_array_add(strings, (void *)row_string(&rows, texts));
    return clickhouse_check_rows(server, &rows, err);
}
