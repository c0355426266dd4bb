/* http.h: POST requests, through libcurl. libcurl is loaded on first use, because linking it would
 * load some thirty libraries into the daemon and into every start of profctl. One thread owns a
 * client. */
#pragma once

#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/error.h"

struct http;

struct http_credentials {
    const char *user, *password;   /* NULL for none */
    const char *authorities;       /* a PEM file to trust in place of the system's, or NULL */
    const char *certificate, *key; /* PEM files that prove who this client is, or NULL */
    char **headers;        /* "Name: value", ended by NULL; or NULL. Each may be a secret. */
    bool skips_http_proxy; /* a proxy can read the secrets of an http:// request */
};

struct http_file {
    const char *name;
    struct bytes content;
};

struct http_request {
    const char *url;
    struct bytes body;
    const char *content_type; /* NULL for plain bytes */
    enum http_encoding { HTTP_PLAIN, HTTP_DEFLATE, HTTP_GZIP } encoding;
    long timeout_ms;     /* 0 to wait as long as the server is not silent */
    size_t reply_limit;  /* in bytes, or 0 */
    const GArray *files; /* of struct http_file; if there are any, a form is sent for the body */
};

/* NULL unless @url is http:// or https://, and has a host. */
GUri *http_parse_url(const char *url);
/* The scheme, host and port, which hold no secret. The caller frees the string. */
char *http_server_name(GUri *server);
/* Call it for each server that will get @secret, such as "the password". It fails if that would
 * cross a network unencrypted, unless the variable @allowing is 1. */
int http_keep_private(struct http_credentials *credentials, GUri *server, const char *secret,
                      const char *allowing, struct error *err);

int http_new(struct http **out, const struct http_credentials *credentials, struct error *err);
void http_free(struct http *http);
DEFINE_CLEANUP(struct http *, http_free)

/* Returns the reply's status, having replaced @reply with its body, or -ENOTCONN if none came,
 * or -EMSGSIZE if it is over the limit. It follows no redirect, since that could take the request
 * to a host that nobody named. */
int http_post(struct http *http, const struct http_request *request, struct bytes *reply,
              struct error *err);
/* The seconds that the last reply's Retry-After asks for, or 0. */
int64_t http_retry_after(const struct http *http);
/* A server's @words as one line that is fit for a message, although they may quote the request's
 * secrets. The caller frees it. */
char *http_quote(const struct http *http, struct reader words);
