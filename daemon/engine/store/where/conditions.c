#include "store/where/conditions.h"

#include "base/text.h"
#include "store/read/attributes.h"
#include "store/read/process_names.h"

#include <errno.h>
#include <math.h>

enum { IS_LESS = 1, IS_EQUAL = 2, IS_GREATER = 4 };

/* The longer spellings come first. */
static const struct comparison {
    const char *spelling;
    unsigned accepts;
    bool needs_number;
} comparisons[] = {
    {"!=", IS_LESS | IS_GREATER},
    {"==", IS_EQUAL},
    {"<=", IS_LESS | IS_EQUAL, true},
    {">=", IS_GREATER | IS_EQUAL, true},
    {"=", IS_EQUAL},
    {"<", IS_LESS, true},
    {">", IS_GREATER, true},
};

struct condition {
    char *key, *text;
    const struct comparison *comparison;
    bool is_glob;
    long double number; /* which holds any 64-bit integer; NAN if the text is no number */
    uint32_t bit;
};

struct conditions {
    struct condition each[CONDITIONS_MAX];
    unsigned count;
    uint32_t all;
};

void conditions_free(struct conditions *conditions) {
    for (unsigned i = 0; conditions && i < conditions->count; i++) {
        g_free(conditions->each[i].key);
        g_free(conditions->each[i].text);
    }
    g_free(conditions);
}

/* A fraction is rounded to a double, as the program's was. */
static long double number_in(const char *text) {
    gint64 integer;
    guint64 large;
    if (g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, &integer, NULL))
        return integer;
    if (g_ascii_string_to_unsigned(text, 10, 0, UINT64_MAX, &large, NULL))
        return large;
    char *end;
    double real = g_ascii_strtod(text, &end);
    return end > text && !*end && !text[strspn(text, "+-.eE0123456789")] ? real : NAN;
}

static bool is_in_quotes(const char *text) {
    if (text[0] != '"')
        return false;
    for (text++; text[0] && text[1]; text++)
        text += text[0] == '\\';
    return text[0] == '"';
}

static int read_value(struct condition *condition, const char *text, struct error *err) {
    g_autofree char *value = g_strstrip(g_strdup(text));
    size_t length = strlen(value);
    bool is_quoted = is_in_quotes(value);
    if (is_quoted)
        value[length - 1] = '\0';
    condition->text = is_quoted ? g_strcompress(value + 1) : g_strdup(value);
    condition->is_glob = !is_quoted && strpbrk(value, "*?[");
    condition->number = is_quoted ? NAN : number_in(value);
    if (condition->comparison->needs_number && isnan(condition->number))
        return error_set(err, -EINVAL, "a number after %s", condition->comparison->spelling);
    return 0;
}

static int read_condition(struct condition *condition, const char *line, struct error *err) {
    size_t length = strcspn(line, "=<>");
    length -= length > 0 && line[length] == '=' && line[length - 1] == '!';
    condition->key = g_strstrip(g_strndup(line, length));
    for (size_t i = 0; condition->key[0] && i < G_N_ELEMENTS(comparisons); i++) {
        condition->comparison = &comparisons[i];
        if (g_str_has_prefix(line + length, comparisons[i].spelling))
            return read_value(condition, line + length + strlen(comparisons[i].spelling), err);
    }
    return error_set(err, -EINVAL, "KEY=VALUE, or a comparison in quotes, such as 'rows>100'");
}

static bool are_alternatives(const struct condition *a, const struct condition *b) {
    return a->comparison->accepts == IS_EQUAL && b->comparison->accepts == IS_EQUAL &&
           g_str_equal(a->key, b->key);
}

int conditions_new(struct conditions **out, const char *text, struct error *err) {
    if (strlen(text) > CONDITIONS_MAX_BYTES || !g_utf8_validate(text, -1, NULL))
        return error_set(err, -EINVAL, "at most %d bytes of UTF-8", CONDITIONS_MAX_BYTES);
    g_auto(GStrv) lines = g_strsplit(text[0] ? text : " ", "\n", -1);
    if (g_strv_length(lines) > CONDITIONS_MAX)
        return error_set(err, -EINVAL, "at most %d conditions", CONDITIONS_MAX);
    CLEANUP(conditions_free) struct conditions *conditions = g_new0(struct conditions, 1);
    for (char **line = lines; *line; line++) {
        struct condition *condition = &conditions->each[conditions->count++];
        TRY(read_condition(condition, *line, err));
        const struct condition *first = conditions->each;
        while (first < condition && !are_alternatives(first, condition))
            first++;
        conditions->all |= condition->bit = 1U << (first - conditions->each);
    }
    *out = STEAL(conditions);
    return 0;
}

int flag_parse_conditions(void *field, const char *text, struct error *err) {
    CLEANUP(conditions_free) struct conditions *conditions = NULL;
    TRY(conditions_new(&conditions, text, err));
    return flag_parse_text(field, text, err);
}

struct cell call_value_of(struct process *process, const struct zone_extras *extras,
                          const char *key, struct bytes *buffer) {
    struct cell value = attributes_find(process, extras, key);
    if (value.type != CELL_NULL || !extras)
        return value;
    if (extras->has_value && g_str_equal(key, "value"))
        return CELL_INT(extras->value);
    if (!extras->text.length || !g_str_equal(key, "text"))
        return CELL_NONE;
    buffer->length = 0;
    bytes_add(buffer, extras->text.data, extras->text.length);
    bytes_add_byte(buffer, '\0');
    return CELL_STRING((const char *)buffer->data);
}

char *call_value_text(struct cell value) {
    return g_strdup(value.type == CELL_TEXT      ? value.text
                    : value.type == CELL_BOOLEAN ? (value.integer ? "true" : "false")
                    : value.type == CELL_REAL    ? text_real(value.real).text
                                                 : text_integer(value.integer).text);
}

static bool is_met(const struct condition *condition, struct cell value) {
    const struct comparison *comparison = condition->comparison;
    long double number = value.type == CELL_INTEGER ? (long double)value.integer
                         : value.type == CELL_REAL  ? (long double)value.real
                         : value.type == CELL_TEXT && comparison->needs_number
                             ? number_in(value.text)
                             : NAN;
    if (!isnan(number) && !isnan(condition->number))
        return comparison->accepts & (number < condition->number   ? IS_LESS
                                      : number > condition->number ? IS_GREATER
                                                                   : IS_EQUAL);
    if (comparison->needs_number)
        return false;
    g_autofree char *spelled = value.type == CELL_TEXT ? NULL : call_value_text(value);
    return pattern_matches(condition->text, spelled ?: value.text, !condition->is_glob) ==
           (comparison->accepts == IS_EQUAL);
}

uint32_t conditions_met_by(const struct conditions *conditions, struct process *process,
                           const struct zone_extras *extras) {
    CLEANUP(bytes_clear) struct bytes buffer = {0};
    uint32_t met = 0;
    for (unsigned i = 0; i < conditions->count; i++) {
        const struct condition *condition = &conditions->each[i];
        struct cell value = call_value_of(process, extras, condition->key, &buffer);
        met |= value.type != CELL_NULL && is_met(condition, value) ? condition->bit : 0;
    }
    return met;
}

uint32_t conditions_all(const struct conditions *conditions) {
    return conditions->all;
}

const char *conditions_key(const struct conditions *conditions, unsigned index) {
    return index < conditions->count ? conditions->each[index].key : NULL;
}
