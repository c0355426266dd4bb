/* labels.h: PROFD_LABELS, "key=value,key=value". The client copies the text as it is; the daemon
 * and the tools read it here, so that they agree. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define LABELS_EXPECTED "key=value,key=value in at most 255 bytes, with keys of A-Z a-z 0-9 _ . - /"

static inline bool labels_pair_is_valid(const char *key, const char *value) {
    for (const char *at = key; *at; at++)
        if (!g_ascii_isalnum(*at) && !strchr("_.-/", *at))
            return false;
    for (const char *at = value; *at; at++)
        if (g_ascii_iscntrl(*at))
            return false;
    return key[0] && g_utf8_validate(value, -1, NULL);
}

/* Copies the well-formed pairs to @out, without the spaces around them. If a key is repeated, only
 * its last pair is kept. Writes at most @length bytes and a NUL. Returns false if a pair was
 * malformed. */
static inline bool labels_normalize(const char *text, size_t length, char *out) {
    g_autofree char *copy = g_strndup(text, length);
    g_auto(GStrv) pairs = g_strsplit(copy, ",", -1);
    g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);
    bool all_valid = true;
    for (char **pair = pairs; *pair; pair++) {
        char *equals = strchr(g_strstrip(*pair), '=');
        if (equals)
            *equals = '\0';
        if (equals && labels_pair_is_valid(g_strchomp(*pair), g_strchug(equals + 1)))
            g_hash_table_insert(values, *pair, equals + 1);
        else if (equals || **pair)
            all_valid = false, **pair = '\0';
    }
    char *end = out;
    *end = '\0';
    for (char **key = pairs; *key; key++) {
        const char *value = g_hash_table_lookup(values, *key);
        if (value)
            end = stpcpy(stpcpy(stpcpy(stpcpy(end, end == out ? "" : ","), *key), "="), value);
        g_hash_table_remove(values, *key);
    }
    return all_valid;
}

static inline bool labels_are_valid(const char *text) {
    char normalized[256];
    return strlen(text) < sizeof(normalized) && labels_normalize(text, strlen(text), normalized);
}

/* Whether @labels has every pair of @wanted. Both are normalized, and @wanted may be NULL. */
static inline bool labels_include(const char *labels, const char *wanted) {
    if (!wanted)
        return true;
    g_auto(GStrv) pairs = g_strsplit(labels, ",", -1);
    g_auto(GStrv) wanted_pairs = g_strsplit(wanted, ",", -1);
    for (char **pair = wanted_pairs; *pair; pair++)
        if (!g_strv_contains((const char *const *)pairs, *pair))
            return false;
    return true;
}
