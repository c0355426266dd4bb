#include "import/common/decimal.h"

enum { SAFE_DIGITS = 19 };

/* Returns where the digits end. */
static const char *add_digits(const char *at, const char *end, uint64_t *number) {
    for (; at < end && (unsigned)(*at - '0') < 10; at++)
        *number = *number * 10 + (unsigned)(*at - '0');
    return at;
}

bool decimal_integer(struct text text, int64_t *out) {
    if (text.length == 0)
        return false;
    bool is_negative = text.bytes[0] == '-';
    const char *start = text.bytes + is_negative, *end = text.bytes + text.length;
    uint64_t size = 0;
    const char *point = add_digits(start, end, &size);
    bool is_whole = point == end || (end - point == 2 && memcmp(point, ".0", 2) == 0);
    if (start == point || point - start > SAFE_DIGITS || !is_whole ||
        size > (uint64_t)INT64_MAX + is_negative)
        return false;
    *out = (int64_t)(is_negative ? -size : size);
    return true;
}

static bool read_any_form(struct text text, __int128 *ns) {
    enum { MAX_DIGITS = 30 };
    const char *at = text.bytes, *end = at + text.length;
    bool is_negative = at < end && *at == '-', in_fraction = false, any = false;
    at += at < end && (*at == '-' || *at == '+');
    __int128 digits = 0;
    int64_t scale = 3, length = 0;
    for (; at < end && (g_ascii_isdigit(*at) || (*at == '.' && !in_fraction)); at++) {
        if (*at == '.') {
            in_fraction = true;
        } else if (length < MAX_DIGITS) {
            digits = digits * 10 + (*at - '0');
            length += digits != 0;
            scale -= in_fraction;
            any = true;
        } else {
            scale += !in_fraction;
        }
    }
    int64_t exponent = 0;
    if (at < end && (*at | 0x20) == 'e') {
        at += 1 + (at + 1 < end && at[1] == '+');
        if (!decimal_integer((struct text){at, (size_t)(end - at)}, &exponent))
            return false;
        at = end;
    }
    scale += CLAMP(exponent, INT32_MIN, INT32_MAX);
    if (!any || at < end || (digits && length + scale > MAX_DIGITS))
        return false;
    for (; scale > 0 && digits; scale--)
        digits *= 10;
    for (; scale < 0 && digits; scale++)
        digits = (digits + (scale == -1 ? 5 : 0)) / 10;
    *ns = is_negative ? -digits : digits;
    return true;
}

bool decimal_microseconds(struct text text, __int128 *ns) {
    static const unsigned scales[] = {1000, 100, 10, 1};
    const char *end = text.bytes + text.length;
    uint64_t digits = 0;
    const char *point = add_digits(text.bytes, end, &digits);
    const char *fraction = point + (point < end && *point == '.');
    if (point == text.bytes || point - text.bytes > SAFE_DIGITS - 3 || end - fraction > 3 ||
        add_digits(fraction, end, &digits) < end)
        return read_any_form(text, ns);
    *ns = digits * scales[end - fraction];
    return true;
}
