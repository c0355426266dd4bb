/* controls.h: requests about the daemon and its running programs, not about the store. */
#pragma once

#include "serve/session.h"
#include "table/table.h"

/* @options maps names to texts. Fails if there is no such request. */
int controls_run(const struct service *service, const char *name, GHashTable *options,
                 struct table *table, struct error *err);
