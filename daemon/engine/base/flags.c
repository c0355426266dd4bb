#include "base/flags.h"

#include "proto/quantity.h"

#include <errno.h>
#include <glib.h>

const struct flag *flag_find(const struct flag *flags, const char *name) {
    for (; flags && flags->name; flags++)
        if (strcmp(flags->name, name) == 0)
            return flags;
    return NULL;
}

int flag_set(const struct flag *flag, void *target, const char *text, struct error *err) {
    struct error expected;
    if (flag->parse((char *)target + flag->offset, text, &expected) < 0)
        return error_set(err, -EINVAL, "--%s takes %s, not '%s'", flag->name, expected.text, text);
    return 0;
}

int flag_parse_text(void *field, const char *text, struct error *err) {
    (void)err;
    *(const char **)field = text;
    return 0;
}

int flag_parse_switch(void *field, const char *text, struct error *err) {
    (void)err;
    *(bool *)field = strcmp(text, "false") != 0 && strcmp(text, "0") != 0;
    return 0;
}

static int parse_number(void *field, const char *text, int64_t least, const char *expected,
                        struct error *err) {
    if (!g_ascii_string_to_signed(text, 10, least, INT64_MAX, field, NULL))
        return error_set(err, -EINVAL, "%s", expected);
    return 0;
}

int flag_parse_integer(void *field, const char *text, struct error *err) {
    return parse_number(field, text, INT64_MIN, "a whole number", err);
}

int flag_parse_count(void *field, const char *text, struct error *err) {
    return parse_number(field, text, 0, "a whole number from 0 up", err);
}

int flag_parse_positive(void *field, const char *text, struct error *err) {
    return parse_number(field, text, 1, "a whole number from 1 up", err);
}

int flag_parse_duration(void *field, const char *text, struct error *err) {
    if (!quantity_parse_time(text, strlen(text), field))
        return error_set(err, -EINVAL, "a time with a unit, such as 1.5s or 200ms");
    return 0;
}

int flag_parse_unix_time(void *field, const char *text, struct error *err) {
    static const struct quantity_unit seconds[] = {{"", 1000000000}, {NULL, 0}};
    /* The limit is in the year 2223, and leaves room to add times to it. */
    if (text[0] != '@' || !quantity_parse(text + 1, strlen(text + 1), seconds, field) ||
        *(int64_t *)field > INT64_C(8000000000000000000))
        return error_set(err, -EINVAL, "seconds since 1970, such as @1799046020.5");
    return 0;
}
