/* login.h: who we are to ClickHouse, and whom we trust, from the environment. */
#pragma once

#include "formats/clickhouse/http.h"

#define LOGIN_USER "PROFD_CLICKHOUSE_USER"
#define LOGIN_PASSWORD "PROFD_CLICKHOUSE_PASSWORD"
#define LOGIN_FILE "PROFD_CLICKHOUSE_CREDENTIALS"
#define LOGIN_AUTHORITIES "PROFD_CLICKHOUSE_CA"

/* Makes a client that logs in so. No message holds a password. */
int login_open(struct http **out, struct error *err);
