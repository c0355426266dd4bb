#include "fleet/common/http.h"

#include "base/map.h"

#define CURL_DISABLE_TYPECHECK
#include <arpa/inet.h>
#include <curl/curl.h>
#include <dlfcn.h>
#include <errno.h>
#include <zlib.h>

#define LIBCURL "libcurl.so.4"

enum { CONNECT_TIMEOUT_S = 10, SILENCE_TIMEOUT_S = 300 };

#define CURL_FUNCTIONS(X)                                                                          \
    X(easy_init)                                                                                   \
    X(easy_setopt)                                                                                 \
    X(easy_perform)                                                                                \
    X(easy_getinfo)                                                                                \
    X(easy_strerror)                                                                               \
    X(easy_cleanup)                                                                                \
    X(slist_append)                                                                                \
    X(slist_free_all)                                                                              \
    X(mime_init)                                                                                   \
    X(mime_addpart)                                                                                \
    X(mime_name)                                                                                   \
    X(mime_filename)                                                                               \
    X(mime_data)                                                                                   \
    X(mime_free)

static struct {
#define DECLARE(name) __typeof__(curl_##name) *(name);
    CURL_FUNCTIONS(DECLARE)
} curl;

struct http {
    CURL *handle;
    bool skips_http_proxy;
    char **headers;
    GPtrArray *secrets; /* of UTF-8 strings; one that holds another comes before it */
    struct bytes *reply;
    size_t reply_limit;
    char failure[CURL_ERROR_SIZE];
};

static int load_libcurl(struct error *err) {
    void *library = dlopen(LIBCURL, RTLD_LAZY);
    bool found = library;
#define FIND(name) found = found && (curl.name = dlsym(library, "curl_" #name));
    CURL_FUNCTIONS(FIND)
    return found ? 0 : error_set(err, -ELIBACC, "talking to a server needs libcurl: %s", dlerror());
}

GUri *http_parse_url(const char *url) {
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    const char *scheme = uri ? g_uri_get_scheme(uri) : "", *host = uri ? g_uri_get_host(uri) : NULL;
    bool is_http = strcmp(scheme, "http") == 0 || strcmp(scheme, "https") == 0;
    return host && host[0] && is_http ? STEAL(uri) : NULL;
}

char *http_server_name(GUri *server) {
    return g_uri_join(G_URI_FLAGS_ENCODED, g_uri_get_scheme(server), NULL, g_uri_get_host(server),
                      g_uri_get_port(server), "", NULL, NULL);
}

static bool is_loopback(const char *host) {
    struct in_addr v4;
    struct in6_addr v6;
    return g_ascii_strcasecmp(host, "localhost") == 0 ||
           (inet_pton(AF_INET, host, &v4) == 1 && ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET) ||
           (inet_pton(AF_INET6, host, &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6));
}

int http_keep_private(struct http_credentials *credentials, GUri *server, const char *secret,
                      const char *allowing, struct error *err) {
    if (g_strcmp0(getenv(allowing), "1") == 0)
        return 0;
    if (strcmp(g_uri_get_scheme(server), "https") != 0 && !is_loopback(g_uri_get_host(server)))
        return error_set(
            err, -EINVAL,
            "http:// would send %s to %s unencrypted; use https://, or set %s=1 if the "
            "network is trusted",
            secret, g_uri_get_host(server), allowing);
    credentials->skips_http_proxy = true;
    return 0;
}

static size_t take_reply(char *data, size_t size, size_t count, void *client) {
    struct http *http = client;
    if (http->reply_limit && http->reply->length + size * count > http->reply_limit)
        return 0;
    bytes_add(http->reply, data, size * count);
    return size * count;
}

static int compare_lengths_descending(gconstpointer left, gconstpointer right) {
    size_t a = strlen(*(char *const *)left), b = strlen(*(char *const *)right);
    return (a < b) - (a > b);
}

static GPtrArray *secrets_of(const struct http_credentials *credentials) {
    GPtrArray *secrets = g_ptr_array_new_with_free_func(g_free);
    if (credentials->password && credentials->password[0]) {
        g_autofree char *pair = g_strconcat(credentials->user, ":", credentials->password, NULL);
        g_ptr_array_add(secrets, g_base64_encode((const guchar *)pair, strlen(pair)));
        g_ptr_array_add(secrets, g_utf8_make_valid(credentials->password, -1));
    }
    /* The last word, since a server may quote a token without the "Bearer" before it. */
    for (char **header = credentials->headers; header && *header; header++)
        g_ptr_array_add(secrets, g_utf8_make_valid(strrchr(*header, ' ') + 1, -1));
    g_ptr_array_sort(secrets, compare_lengths_descending);
    return secrets;
}

int http_new(struct http **out, const struct http_credentials *credentials, struct error *err) {
    TRY(load_libcurl(err));
    CURL *handle = curl.easy_init();
    if (!handle)
        return error_set(err, -EIO, "libcurl could not start");
    struct http *http = *out = g_new0(struct http, 1);
    http->handle = handle;
    http->skips_http_proxy = credentials->skips_http_proxy;
    http->headers = g_strdupv(credentials->headers);
    http->secrets = secrets_of(credentials);
    curl.easy_setopt(handle, CURLOPT_WRITEDATA, http);
    curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, http->failure);
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_reply);
    curl.easy_setopt(handle, CURLOPT_USERAGENT, "profctl");
    curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl.easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl.easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, (long)SILENCE_TIMEOUT_S);
    curl.easy_setopt(handle, CURLOPT_USERNAME, credentials->user);
    curl.easy_setopt(handle, CURLOPT_PASSWORD, credentials->password);
    curl.easy_setopt(handle, CURLOPT_SSLCERT, credentials->certificate);
    curl.easy_setopt(handle, CURLOPT_SSLKEY, credentials->key);
    if (credentials->authorities) {
        curl.easy_setopt(handle, CURLOPT_CAINFO, credentials->authorities);
        curl.easy_setopt(handle, CURLOPT_CAPATH, NULL);
    }
    return 0;
}

void http_free(struct http *http) {
    if (!http)
        return;
    curl.easy_cleanup(http->handle);
    g_strfreev(http->headers);
    g_ptr_array_unref(http->secrets);
    g_free(http);
}

char *http_quote(const struct http *http, struct reader words) {
    g_autofree char *valid = g_utf8_make_valid((const char *)words.at, (gssize)reader_left(&words));
    g_autoptr(GString) hidden = g_string_new(valid);
    POINTERS_FOR_EACH(const char, secret, http->secrets)
        g_string_replace(hidden, secret, "***", 0);
    g_autoptr(GRegex) spaces = g_regex_new("\\s+", 0, 0, NULL);
    return g_regex_replace_literal(spaces, g_strstrip(hidden->str), -1, 0, " ", 0, NULL);
}

int64_t http_retry_after(const struct http *http) {
    curl_off_t seconds = 0;
    curl.easy_getinfo(http->handle, CURLINFO_RETRY_AFTER, &seconds);
    return MAX(seconds, 0);
}

static curl_mime *form_of(struct http *http, const GArray *files) {
    curl_mime *form = curl.mime_init(http->handle);
    ARRAY_FOR_EACH(const struct http_file, file, files) {
        curl_mimepart *part = curl.mime_addpart(form);
        curl.mime_name(part, file->name);
        curl.mime_filename(part, file->name);
        curl.mime_data(part, file->content.length ? (const char *)file->content.data : "",
                       file->content.length);
    }
    return form;
}

static struct bytes compressed(struct bytes plain, enum http_encoding encoding) {
    enum { GZIP_WRAPPER = 16, USUAL_MEMORY = 8 };
    z_stream stream = {.next_in = plain.data, .avail_in = (uInt)plain.length};
    deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED,
                 MAX_WBITS + (encoding == HTTP_GZIP ? GZIP_WRAPPER : 0), USUAL_MEMORY,
                 Z_DEFAULT_STRATEGY);
    struct bytes packed = {0};
    stream.avail_out = (uInt)deflateBound(&stream, plain.length);
    stream.next_out = bytes_reserve(&packed, stream.avail_out);
    deflate(&stream, Z_FINISH);
    packed.length = stream.total_out;
    deflateEnd(&stream);
    return packed;
}

static struct curl_slist *headers_of(const struct http *http, const struct http_request *request,
                                     bool is_form) {
    /* "Expect: 100-continue" before a large body would cost a round trip. */
    struct curl_slist *headers = curl.slist_append(NULL, "Expect:");
    if (request->encoding)
        headers = curl.slist_append(headers, request->encoding == HTTP_GZIP
                                                 ? "Content-Encoding: gzip"
                                                 : "Content-Encoding: deflate");
    g_autofree char *type =
        g_strconcat("Content-Type: ", request->content_type ?: "application/octet-stream", NULL);
    if (!is_form)
        headers = curl.slist_append(headers, type);
    for (char **header = http->headers; header && *header; header++)
        headers = curl.slist_append(headers, *header);
    return headers;
}

int http_post(struct http *http, const struct http_request *request, struct bytes *reply,
              struct error *err) {
    CURL *handle = http->handle;
    CLEANUP(bytes_clear) struct bytes packed = {0};
    struct bytes body =
        request->encoding ? packed = compressed(request->body, request->encoding) : request->body;
    curl_mime *form = request->files && request->files->len ? form_of(http, request->files) : NULL;
    struct curl_slist *headers = headers_of(http, request, form);
    curl.easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl.easy_setopt(handle, CURLOPT_URL, request->url);
    /* To libcurl, "" means no proxy, and NULL means the environment's. */
    bool is_direct = http->skips_http_proxy && g_str_has_prefix(request->url, "http:");
    curl.easy_setopt(handle, CURLOPT_PROXY, is_direct ? "" : NULL);
    curl.easy_setopt(handle, CURLOPT_TIMEOUT_MS, request->timeout_ms);
    curl.easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, form ? -1 : (curl_off_t)body.length);
    curl.easy_setopt(handle, CURLOPT_POSTFIELDS, body.length ? (const char *)body.data : "");
    if (form)
        curl.easy_setopt(handle, CURLOPT_MIMEPOST, form);
    reply->length = 0;
    http->reply = reply;
    http->reply_limit = request->reply_limit;
    CURLcode result = curl.easy_perform(handle);
    curl.easy_setopt(handle, CURLOPT_MIMEPOST, NULL);
    curl.mime_free(form);
    curl.slist_free_all(headers);
    if (result == CURLE_WRITE_ERROR)
        return error_set(err, -EMSGSIZE, "its answer has more than %zu bytes",
                         request->reply_limit);
    /* libcurl quotes a proxy's URL that it cannot use, with any password before the @. */
    bool is_fit_to_show = http->failure[0] && !strchr(http->failure, '@');
    if (result != CURLE_OK)
        return error_set(err, -ENOTCONN, "%s",
                         is_fit_to_show ? http->failure : curl.easy_strerror(result));
    long status = 0;
    curl.easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}
