/* credentials.h: who we are to ClickHouse, and whom we trust, from the environment. */
#pragma once

#include "fleet/common/http.h"

#define CREDENTIALS_USER "PROFD_CLICKHOUSE_USER"
#define CREDENTIALS_PASSWORD "PROFD_CLICKHOUSE_PASSWORD"
#define CREDENTIALS_FILE "PROFD_CLICKHOUSE_CREDENTIALS"
#define CREDENTIALS_AUTHORITIES "PROFD_CLICKHOUSE_CA"
#define CREDENTIALS_ALLOW_HTTP "PROFD_CLICKHOUSE_ALLOW_HTTP"

/* Makes a client that logs in so. It fails if a password would cross a network unencrypted to one
 * of @servers, which are GUris, unless CREDENTIALS_ALLOW_HTTP is 1. No message holds a password. */
int credentials_open(struct http **out, const GPtrArray *servers, struct error *err);
