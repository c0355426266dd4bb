#include "export/otlp/endpoint.h"

#include "base/protobuf_reader.h"
#include "export/shipper.h"

#include <errno.h>
#include <yajl/yajl_tree.h>

#define ALLOW_HTTP "PROFD_OTLP_ALLOW_HTTP"

enum {
    USUAL_TIMEOUT_MS = 10000,
    REPLY_LIMIT = 4 << 20,
    TRIES_WITHOUT_FOLLOW = 5,
    LONGEST_WAIT_WITHOUT_FOLLOW_S = 60,
    LONGEST_WAIT_S = 3600,
};

/* A signal's own address is used as it is. The others are a base, to which its path is added. */
static int find_address(struct otlp_endpoint *endpoint, GUri **server, struct error *err) {
    const char *flag = export_flag(endpoint->job, "url");
    struct otlp_setting url =
        flag ? (struct otlp_setting){"--url", flag} : otlp_option(endpoint->signal, "ENDPOINT");
    if (!url.value)
        return 0;
    if (!(*server = http_parse_url(url.value)))
        return error_set(err, -EINVAL, "%s must be like http://HOST:4318 or https://HOST",
                         url.name);
    if (strpbrk(url.value, "@?"))
        return error_set(err, -EINVAL,
                         "%s may hold no user, password or query, since others can often read a "
                         "URL; put secrets in OTEL_EXPORTER_OTLP_HEADERS",
                         url.name);
    const char *path = g_uri_get_path(*server);
    bool is_base = flag || strcmp(url.name, "OTEL_EXPORTER_OTLP_ENDPOINT") == 0;
    endpoint->name = http_server_name(*server);
    endpoint->url = is_base
                        ? g_strconcat(endpoint->name, path, g_str_has_suffix(path, "/") ? "" : "/",
                                      "v1/", otlp_signal_name(endpoint->signal), NULL)
                        : g_strconcat(endpoint->name, path[0] ? path : "/", NULL);
    return 0;
}

static int read_headers(enum otlp_signal signal, GPtrArray *headers, struct error *err) {
    struct otlp_setting setting = otlp_option(signal, "HEADERS");
    g_autoptr(GHashTable) pairs = otlp_pairs_new();
    TRY(otlp_read_pairs(setting, pairs, err));
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, pairs);
    for (char *name, *value; g_hash_table_iter_next(&iter, (void **)&name, (void **)&value);) {
        if (!g_regex_match_simple("^[-!#$%&'*+.^`|~\\w]+\\z", name, G_REGEX_RAW, 0) ||
            g_regex_match_simple("[\\x00-\\x1f\\x7f]", value, G_REGEX_RAW, 0))
            return error_set(err, -EINVAL, "%s has a character that a header cannot hold",
                             setting.name);
        if (g_strstrip(value)[0])
            g_ptr_array_add(headers, g_strconcat(name, ": ", value, NULL));
    }
    g_ptr_array_add(headers, NULL);
    return 0;
}

static int read_path(enum otlp_signal signal, const char *option, const char **path,
                     struct error *err) {
    struct otlp_setting setting = otlp_option(signal, option);
    if ((*path = setting.value) && access(*path, R_OK) != 0)
        return error_set(err, -EINVAL, "cannot read the file that %s names: %s", setting.name,
                         g_strerror(errno));
    return 0;
}

static int open_client(struct otlp_endpoint *endpoint, GUri *server, struct error *err) {
    enum otlp_signal signal = endpoint->signal;
    g_autoptr(GPtrArray) headers = g_ptr_array_new_with_free_func(g_free);
    TRY(read_headers(signal, headers, err));
    struct http_credentials credentials = {.headers = (char **)headers->pdata};
    TRY(read_path(signal, "CERTIFICATE", &credentials.authorities, err));
    TRY(read_path(signal, "CLIENT_CERTIFICATE", &credentials.certificate, err));
    TRY(read_path(signal, "CLIENT_KEY", &credentials.key, err));
    if (credentials.headers[0])
        TRY(http_keep_private(&credentials, server, otlp_option(signal, "HEADERS").name, ALLOW_HTTP,
                              err));
    return http_new(&endpoint->http, &credentials, err);
}

static int describe_requests(struct otlp_endpoint *endpoint, struct error *err) {
    int is_json, is_plain;
    TRY(is_json = otlp_choose(otlp_option(endpoint->signal, "PROTOCOL"),
                              (const char *[]){"http/protobuf", "http/json", NULL}, err));
    TRY(is_plain = otlp_choose(otlp_option(endpoint->signal, "COMPRESSION"),
                               (const char *[]){"gzip", "none", NULL}, err));
    struct otlp_setting timeout = otlp_option(endpoint->signal, "TIMEOUT");
    guint64 ms = USUAL_TIMEOUT_MS;
    if (timeout.value && !g_ascii_string_to_unsigned(timeout.value, 10, 0, INT32_MAX, &ms, NULL))
        return error_set(err, -EINVAL, "%s takes a number of milliseconds, not '%s'", timeout.name,
                         timeout.value);
    endpoint->is_json = is_json;
    endpoint->request = (struct http_request){
        .url = endpoint->url,
        .content_type = is_json ? "application/json" : "application/x-protobuf",
        .encoding = is_plain ? HTTP_PLAIN : HTTP_GZIP,
        .timeout_ms = (long)ms,
        .reply_limit = REPLY_LIMIT,
    };
    return 0;
}

int otlp_endpoint_new(struct otlp_endpoint **out, const struct export_job *job,
                      enum otlp_signal signal, struct error *err) {
    CLEANUP(otlp_endpoint_free) struct otlp_endpoint *endpoint = g_new(struct otlp_endpoint, 1);
    *endpoint = (struct otlp_endpoint){job, signal};
    g_autoptr(GUri) server = NULL;
    TRY(find_address(endpoint, &server, err));
    if (!server)
        return 0;
    TRY(describe_requests(endpoint, err));
    TRY(open_client(endpoint, server, err));
    *out = STEAL(endpoint);
    return 0;
}

void otlp_endpoint_free(struct otlp_endpoint *endpoint) {
    if (!endpoint)
        return;
    http_free(endpoint->http);
    g_free(endpoint->url);
    g_free(endpoint->name);
    g_free(endpoint);
}

/* An Export*ServiceResponse after a success, and a Status after a failure. */
struct reply {
    bool is_otlp;
    int64_t rejected;
    char *words; /* fit for a message */
};

static struct reply read_protobuf(const struct http *http, struct reader body, bool is_success) {
    struct reader rest = body;
    for (struct wire_field field; wire_next(&rest, &field);)
        continue;
    struct reader message = is_success ? wire_find(body, 1).bytes : body;
    struct wire_field words = wire_find(message, 2);
    bool is_otlp = !rest.broken && (is_success || words.type == WIRE_SIZED);
    return (struct reply){is_otlp, is_success ? (int64_t)wire_find(message, 1).value : 0,
                          http_quote(http, is_otlp ? words.bytes : body)};
}

static const char *json_word(yajl_val object, const char *key) {
    yajl_val value = yajl_tree_get(object, (const char *[]){key, NULL}, yajl_t_any);
    return YAJL_IS_STRING(value) ? value->u.string : YAJL_IS_NUMBER(value) ? value->u.number.r : "";
}

static struct reply read_json(const struct otlp_endpoint *endpoint, struct reader body,
                              bool is_success) {
    /* yajl frees a tree by recursion, and a true reply has few brackets. */
    enum { MAX_BRACKETS = 1000 };
    g_autofree char *text = g_strndup((const char *)body.at, reader_left(&body));
    size_t brackets = 0;
    for (const char *at = text; (at = strpbrk(at, "[{")); at++)
        brackets++;
    yajl_val root = brackets <= MAX_BRACKETS ? yajl_tree_parse(text, NULL, 0) : NULL;
    yajl_val partial = yajl_tree_get(root, (const char *[]){"partialSuccess", NULL}, yajl_t_object);
    const char *words =
        is_success ? json_word(partial, "errorMessage") : json_word(root, "message");
    const char *rejected = json_word(
        partial, endpoint->signal == OTLP_TRACES ? "rejectedSpans" : "rejectedDataPoints");
    bool is_otlp = is_success ? YAJL_IS_OBJECT(root) || !text[0] : words[0];
    struct reply reply = {
        is_otlp, g_ascii_strtoll(rejected, NULL, 10),
        http_quote(endpoint->http, is_otlp ? reader_of(words, strlen(words)) : body)};
    yajl_tree_free(root);
    return reply;
}

/* Some receivers answer in JSON whatever they were sent. No protobuf reply starts with a brace. */
static int judge_reply(const struct otlp_endpoint *endpoint, int status, struct bytes bytes,
                       int n_items, struct error *err) {
    struct reader body = reader_of(bytes.data, bytes.length);
    bool is_success = status / 100 == 2;
    struct reply reply = endpoint->is_json || (bytes.length && bytes.data[0] == '{')
                             ? read_json(endpoint, body, is_success)
                             : read_protobuf(endpoint->http, body, is_success);
    g_autofree char *words = reply.words;
    if (is_success && !reply.is_otlp)
        return error_set(err, -EINVAL, "%s is not an OTLP/HTTP receiver; it answered: %s",
                         endpoint->name, words);
    if (!is_success || reply.rejected > 0 || words[0])
        error_format(err, "for %s, %s answered %d%s%s", otlp_signal_name(endpoint->signal),
                     endpoint->name, status, words[0] ? ": " : "", words);
    if (is_success)
        return (int)CLAMP(reply.rejected, 0, n_items);
    if (status == 429 || (status >= 502 && status <= 504))
        return -ENOTCONN;
    if (status == 413)
        return -EFBIG;
    /* The rest may not be sent again. These are about this request, and not about the address, the
     * credentials or the encoding. */
    return status == 400 || status == 408 || status == 422 || status >= 500 ? n_items : -EINVAL;
}

/* Fails with -ENOTCONN if it is worth trying again, after *@wait_s. */
static int post_once(struct otlp_endpoint *endpoint, int n_items, int64_t *wait_s,
                     struct error *err) {
    CLEANUP(bytes_clear) struct bytes reply = {0};
    struct error cause;
    *err = (struct error){""};
    int status = http_post(endpoint->http, &endpoint->request, &reply, &cause);
    *wait_s = status < 0 ? 0 : http_retry_after(endpoint->http);
    if (status >= 0)
        return judge_reply(endpoint, status, reply, n_items, err);
    error_format(err, "no usable answer from %s: %s", endpoint->name, cause.text);
    return status == -EMSGSIZE ? n_items : status;
}

int otlp_endpoint_post(struct otlp_endpoint *endpoint, struct bytes body, int n_items,
                       struct error *err) {
    endpoint->request.body = body;
    for (struct backoff backoff = {0};;) {
        int64_t wait_s;
        int result = post_once(endpoint, n_items, &wait_s, err);
        if (result >= 0)
            backoff_succeed(&backoff);
        bool is_last = endpoint->job->follow ? export_is_asked_to_stop()
                                             : backoff.failures + 1 == TRIES_WITHOUT_FOLLOW ||
                                                   wait_s > LONGEST_WAIT_WITHOUT_FOLLOW_S;
        if (result != -ENOTCONN || is_last)
            return result;
        backoff_wait(&backoff, endpoint->job, err, MIN(wait_s, LONGEST_WAIT_S) * G_USEC_PER_SEC);
        if (export_is_asked_to_stop())
            return result;
    }
}
