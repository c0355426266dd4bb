/* http.h: POST requests, through libcurl. libcurl is loaded on first use, because linking it would
 * load some thirty libraries into the daemon and into every start of profctl. One thread owns a
 * client. */
#pragma once

#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/error.h"

struct http;

struct http_credentials {
    const char *user, *password; /* NULL for none */
    const char *authorities;     /* a PEM file to trust in place of the system's, or NULL */
    bool skips_http_proxy;       /* a proxy can read the password of an http:// request */
};

struct http_file {
    const char *name;
    struct bytes content;
};

struct http_request {
    const char *url;
    struct bytes body;
    bool compress;
    const GArray *files; /* of struct http_file; if there are any, a form is sent for the body */
};

int http_new(struct http **out, const struct http_credentials *credentials, struct error *err);
void http_free(struct http *http);
DEFINE_CLEANUP(struct http *, http_free)

/* Returns the reply's status, having replaced @reply with its body, or -ENOTCONN if none came.
 * It follows no redirect, since that could take the request to a host that nobody named. */
int http_post(struct http *http, const struct http_request *request, struct bytes *reply,
              struct error *err);
/* A copy of the UTF-8 @text that is fit for a message, although a server or a proxy may have quoted
 * the request's password in it. The caller frees it. */
char *http_hide_password(const struct http *http, const char *text);
