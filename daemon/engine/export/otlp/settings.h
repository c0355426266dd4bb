/* settings.h: OpenTelemetry's standard environment variables. An empty one counts as unset. No
 * error message repeats a value that may hold a secret. */
#pragma once

#include "base/error.h"

#include <glib.h>

enum otlp_signal { OTLP_TRACES, OTLP_METRICS, OTLP_SIGNALS };

struct otlp_setting {
    char name[64];
    const char *value; /* or NULL */
};

/* "traces" or "metrics". */
const char *otlp_signal_name(enum otlp_signal signal);
struct otlp_setting otlp_variable(const char *name);
/* OTEL_EXPORTER_OTLP_SIGNAL_@option or, if that is unset, OTEL_EXPORTER_OTLP_@option. */
struct otlp_setting otlp_option(enum otlp_signal signal, const char *option);
/* The index of the value among @choices, which end with NULL; 0 if it is unset; or -EINVAL. */
int otlp_choose(struct otlp_setting setting, const char *const *choices, struct error *err);
/* Decodes "key=value,key=value", with %XX escapes, into a table that owns its strings. */
int otlp_read_pairs(struct otlp_setting setting, GHashTable *pairs, struct error *err);

static inline GHashTable *otlp_pairs_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}
