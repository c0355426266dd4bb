/* login.h: who we are to ClickHouse, and whom we trust, from the environment. */
#pragma once

#include "formats/clickhouse/http.h"

#define LOGIN_USER "PROFD_CLICKHOUSE_USER"
#define LOGIN_PASSWORD "PROFD_CLICKHOUSE_PASSWORD"
#define LOGIN_FILE "PROFD_CLICKHOUSE_CREDENTIALS"
#define LOGIN_AUTHORITIES "PROFD_CLICKHOUSE_CA"
#define LOGIN_ALLOW_HTTP "PROFD_CLICKHOUSE_ALLOW_HTTP"

/* Makes a client that logs in so. It fails if a password would cross a network unencrypted to one
 * of @servers, which are GUris, unless LOGIN_ALLOW_HTTP is 1. No message holds a password. */
int login_open(struct http **out, const GPtrArray *servers, struct error *err);
