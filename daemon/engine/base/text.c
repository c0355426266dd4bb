#include "base/text.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static gboolean steers_the_terminal(gunichar character) {
    return g_unichar_iscntrl(character) || (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

char *text_for_terminal(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *safe = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character == '\n' || character == '\t' || character == '\r')
            g_string_append(safe, character == '\n' ? "\\n" : character == '\t' ? "\\t" : "\\r");
        else if (steers_the_terminal(character))
            g_string_append_printf(safe, character < 0x80 ? "\\x%02x" : "\\u%04x", character);
        else
            g_string_append_unichar(safe, character);
    }
    return g_string_free(safe, FALSE);
}

static int character_width(const char *at) {
    if (g_ascii_isprint(*at))
        return 1;
    gunichar character = g_utf8_get_char(at);
    return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

char *text_for_shell(const char *word) {
    size_t plain = strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_./-");
    return plain > 0 && !word[plain] ? g_strdup(word) : g_shell_quote(word);
}

int text_width(const char *text) {
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += character_width(text);
    return width;
}

char *text_clip(const char *text, int width, gboolean keep_end) {
    int rest = text_width(text);
    if (rest <= width)
        return g_strdup(text);
    const char *at = text;
    if (keep_end) {
        for (; *at && rest > width - 1; at = g_utf8_next_char(at))
            rest -= character_width(at);
        return g_strconcat("…", at, NULL);
    }
    for (int used = 0; (used += character_width(at)) < width;)
        at = g_utf8_next_char(at);
    return g_strdup_printf("%.*s…", (int)(at - text), text);
}

/* With printf(), this would be most of the cost of writing a large table. */
struct short_text text_integer(int64_t number) {
    char digits[2 * sizeof(struct short_text)] = {0}, *first = digits + sizeof(struct short_text);
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        *--first = (char)('0' + rest % 10);
    while (rest /= 10);
    if (number < 0)
        *--first = '-';
    struct short_text out;
    memcpy(out.text, first, sizeof(out.text));
    return out;
}

struct short_text text_real(double number) {
    if (number != 0 && fabs(number) < 1e15 && number == trunc(number))
        return text_integer((int64_t)number);
    struct short_text out;
    g_ascii_formatd(out.text, sizeof(out.text), "%.15g", number);
    if (g_ascii_strtod(out.text, NULL) != number)
        g_ascii_dtostr(out.text, sizeof(out.text), number);
    return out;
}

struct short_text text_count(int64_t count) {
    struct short_text digits = text_integer(count);
    int length = (int)strlen(digits.text);
    struct short_text out = {0};
    for (int i = 0, used = 0; i < length; i++) {
        if (i > (count < 0) && (length - i) % 3 == 0)
            out.text[used++] = ',';
        out.text[used++] = digits.text[i];
    }
    return out;
}

static struct short_text scaled(int64_t amount, double step, const char *const *units) {
    double value = (double)amount;
    int unit = 0;
    for (; fabs(value) >= 999.5 && units[unit + 1]; unit++)
        value /= step;
    int decimals = unit == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    struct short_text out;
    snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, value, units[unit]);
    return out;
}

struct short_text text_duration(int64_t ns) {
    return scaled(ns, 1000, (const char *const[]){"ns", "us", "ms", "s", NULL});
}

struct short_text text_bytes(int64_t bytes) {
    return scaled(bytes, 1024, (const char *const[]){"B", "KiB", "MiB", "GiB", "TiB", NULL});
}
