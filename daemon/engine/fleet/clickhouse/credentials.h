/* credentials.h: ClickHouse's user, password and certificate authorities, from the environment. */
#pragma once

#include "fleet/common/http.h"

#define CREDENTIALS_USER "PROFD_CLICKHOUSE_USER"
#define CREDENTIALS_PASSWORD "PROFD_CLICKHOUSE_PASSWORD"
#define CREDENTIALS_FILE "PROFD_CLICKHOUSE_CREDENTIALS"
#define CREDENTIALS_AUTHORITIES "PROFD_CLICKHOUSE_CA"
#define CREDENTIALS_ALLOW_HTTP "PROFD_CLICKHOUSE_ALLOW_HTTP"

/* Creates an HTTP client with those credentials. Fails if a password would cross a network
 * unencrypted to one of @servers, which are GUris, unless CREDENTIALS_ALLOW_HTTP is 1. No error
 * message holds a password. */
int credentials_open(struct http **out, const GPtrArray *servers, struct error *err);
