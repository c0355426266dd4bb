#include "store/read/attributes.h"

#include "base/text.h"

#include <math.h>
#include <yajl/yajl_gen.h>

struct cell attributes_find(struct process *process, const struct zone_extras *extras,
                            const char *key) {
    struct cell found = CELL_NONE;
    ATTRIBUTES_FOR_EACH(attribute, extras)
        if (strcmp(process_site(process, attribute.key)->name, key) == 0)
            found = attribute.value;
    return found;
}

bool attribute_key_is_reserved(const char *key, size_t length) {
    static const char *const reserved[] = {"color", "paused_ns", "running_ns", "stack",
                                           "state", "text",      "value"};
    for (size_t i = 0; i < G_N_ELEMENTS(reserved); i++)
        if (length == strlen(reserved[i]) && memcmp(key, reserved[i], length) == 0)
            return true;
    return false;
}

static void append(void *out, const char *text, size_t length) {
    g_string_append_len(out, text, (gssize)length);
}

static void append_string(GString *out, const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    yajl_gen json = yajl_gen_alloc(NULL);
    yajl_gen_config(json, yajl_gen_print_callback, append, out);
    yajl_gen_string(json, (const unsigned char *)valid, strlen(valid));
    yajl_gen_free(json);
}

void attribute_append_json(GString *out, struct cell value) {
    if (value.type == CELL_TEXT) {
        append_string(out, value.text);
    } else if (value.type == CELL_BOOLEAN) {
        g_string_append(out, value.integer ? "true" : "false");
    } else if (value.type == CELL_INTEGER) {
        g_string_append(out, text_integer(value.integer).text);
    } else if (!isfinite(value.real)) {
        append_string(out, isnan(value.real) ? "NaN" : value.real > 0 ? "Infinity" : "-Infinity");
    } else {
        struct short_text digits = text_real(value.real);
        g_string_append_printf(out, "%s%s", digits.text, strpbrk(digits.text, ".e") ? "" : ".0");
    }
}

char *attributes_json(struct process *process, const struct zone_extras *extras) {
    if (!extras || !extras->attributes.length)
        return NULL;
    GString *out = g_string_new("{");
    ATTRIBUTES_FOR_EACH(attribute, extras) {
        if (out->len > 1)
            g_string_append_c(out, ',');
        append_string(out, process_site(process, attribute.key)->name);
        attribute_append_json(g_string_append_c(out, ':'), attribute.value);
    }
    return g_string_free(g_string_append_c(out, '}'), FALSE);
}

char *attributes_text(struct process *process, const struct zone_extras *extras) {
    if (!extras || !extras->attributes.length)
        return NULL;
    GString *out = g_string_new(NULL);
    ATTRIBUTES_FOR_EACH(attribute, extras) {
        g_string_append_printf(out, "%s%s=", out->len ? " " : "",
                               process_site(process, attribute.key)->name);
        attribute_append_json(out, attribute.value);
    }
    return g_string_free(out, FALSE);
}
