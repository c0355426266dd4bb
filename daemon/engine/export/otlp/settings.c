#include "export/otlp/settings.h"

#include "base/cleanup.h"

#include <errno.h>

const char *otlp_signal_name(enum otlp_signal signal) {
    return signal == OTLP_TRACES ? "traces" : "metrics";
}

struct otlp_setting otlp_variable(const char *name) {
    const char *value = getenv(name);
    struct otlp_setting setting = {.value = value && value[0] ? value : NULL};
    g_strlcpy(setting.name, name, sizeof(setting.name));
    return setting;
}

struct otlp_setting otlp_option(enum otlp_signal signal, const char *option) {
    g_autofree char *own = g_strconcat(
        "OTEL_EXPORTER_OTLP_", signal == OTLP_TRACES ? "TRACES_" : "METRICS_", option, NULL);
    g_autofree char *common = g_strconcat("OTEL_EXPORTER_OTLP_", option, NULL);
    struct otlp_setting setting = otlp_variable(own);
    return setting.value ? setting : otlp_variable(common);
}

int otlp_choose(struct otlp_setting setting, const char *const *choices, struct error *err) {
    for (int i = 0; choices[i]; i++)
        if (!setting.value || g_ascii_strcasecmp(setting.value, choices[i]) == 0)
            return i;
    g_autofree char *list = g_strjoinv(" ", (char **)choices);
    return error_set(err, -EINVAL, "%s takes one of: %s; not '%s'", setting.name, list,
                     setting.value);
}

int otlp_read_pairs(struct otlp_setting setting, GHashTable *pairs, struct error *err) {
    g_auto(GStrv) list = g_strsplit(setting.value ?: "", ",", -1);
    for (char **pair = list; *pair; pair++) {
        if (!g_strstrip(*pair)[0])
            continue;
        g_auto(GStrv) halves = g_strsplit(*pair, "=", 2);
        g_autofree char *key = g_uri_unescape_string(g_strstrip(halves[0]), NULL);
        g_autofree char *value =
            halves[1] ? g_uri_unescape_string(g_strstrip(halves[1]), NULL) : NULL;
        if (!key || !key[0] || !value)
            return error_set(
                err, -EINVAL,
                "part %td of %s is not KEY=VALUE; write a comma as %%2C, and a percent "
                "sign as %%25",
                pair - list + 1, setting.name);
        g_hash_table_replace(pairs, STEAL(key), STEAL(value));
    }
    return 0;
}
