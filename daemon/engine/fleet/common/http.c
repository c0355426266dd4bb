#include "fleet/common/http.h"

#include "base/map.h"

#define CURL_DISABLE_TYPECHECK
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
    char *password, *encoded_credentials; /* both NULL if there is no password */
    char failure[CURL_ERROR_SIZE];
};

static int load_libcurl(struct error *err) {
    void *library = dlopen(LIBCURL, RTLD_LAZY);
    bool found = library;
#define FIND(name) found = found && (curl.name = dlsym(library, "curl_" #name));
    CURL_FUNCTIONS(FIND)
    return found ? 0 : error_set(err, -ELIBACC, "ClickHouse needs libcurl: %s", dlerror());
}

static size_t take_reply(char *data, size_t size, size_t count, void *reply) {
    bytes_add(reply, data, size * count);
    return size * count;
}

int http_new(struct http **out, const struct http_credentials *credentials, struct error *err) {
    TRY(load_libcurl(err));
    CURL *handle = curl.easy_init();
    if (!handle)
        return error_set(err, -EIO, "libcurl could not start");
    struct http *http = *out = g_new0(struct http, 1);
    http->handle = handle;
    http->skips_http_proxy = credentials->skips_http_proxy;
    if (credentials->password && credentials->password[0]) {
        g_autofree char *pair = g_strconcat(credentials->user, ":", credentials->password, NULL);
        http->encoded_credentials = g_base64_encode((const guchar *)pair, strlen(pair));
        http->password = g_utf8_make_valid(credentials->password, -1);
    }
    curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, http->failure);
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_reply);
    curl.easy_setopt(handle, CURLOPT_USERAGENT, "profctl");
    curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_TIMEOUT_S);
    curl.easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl.easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, (long)SILENCE_TIMEOUT_S);
    curl.easy_setopt(handle, CURLOPT_USERNAME, credentials->user);
    curl.easy_setopt(handle, CURLOPT_PASSWORD, credentials->password);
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
    g_free(http->password);
    g_free(http->encoded_credentials);
    g_free(http);
}

char *http_hide_password(const struct http *http, const char *text) {
    GString *hidden = g_string_new(text);
    if (http->password) {
        g_string_replace(hidden, http->encoded_credentials, "***", 0);
        g_string_replace(hidden, http->password, "***", 0);
    }
    return g_string_free(hidden, FALSE);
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

static struct bytes deflated(struct bytes plain) {
    struct bytes packed = {0};
    uLongf length = compressBound(plain.length);
    compress2(bytes_reserve(&packed, length), &length, plain.data, plain.length, Z_BEST_SPEED);
    packed.length = length;
    return packed;
}

int http_post(struct http *http, const struct http_request *request, struct bytes *reply,
              struct error *err) {
    CURL *handle = http->handle;
    CLEANUP(bytes_clear) struct bytes packed = {0};
    struct bytes body = request->compress ? packed = deflated(request->body) : request->body;
    curl_mime *form = request->files && request->files->len ? form_of(http, request->files) : NULL;
    /* "Expect: 100-continue" before a large body would cost a round trip. */
    struct curl_slist *headers = curl.slist_append(NULL, "Expect:");
    if (request->compress)
        headers = curl.slist_append(headers, "Content-Encoding: deflate");
    if (!form)
        headers = curl.slist_append(headers, "Content-Type: application/octet-stream");
    curl.easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl.easy_setopt(handle, CURLOPT_URL, request->url);
    /* To libcurl, "" means no proxy, and NULL means the environment's. */
    bool is_direct = http->skips_http_proxy && g_str_has_prefix(request->url, "http:");
    curl.easy_setopt(handle, CURLOPT_PROXY, is_direct ? "" : NULL);
    curl.easy_setopt(handle, CURLOPT_WRITEDATA, reply);
    curl.easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, form ? -1 : (curl_off_t)body.length);
    curl.easy_setopt(handle, CURLOPT_POSTFIELDS, body.length ? (const char *)body.data : "");
    if (form)
        curl.easy_setopt(handle, CURLOPT_MIMEPOST, form);
    reply->length = 0;
    CURLcode result = curl.easy_perform(handle);
    curl.easy_setopt(handle, CURLOPT_MIMEPOST, NULL);
    curl.mime_free(form);
    curl.slist_free_all(headers);
    /* libcurl quotes a proxy's URL that it cannot use, with any password before the @. */
    bool is_fit_to_show = http->failure[0] && !strchr(http->failure, '@');
    if (result != CURLE_OK)
        return error_set(err, -ENOTCONN, "%s",
                         is_fit_to_show ? http->failure : curl.easy_strerror(result));
    long status = 0;
    curl.easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}
