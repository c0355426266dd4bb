#include "wide_text.h"

#include <stdint.h>
#include <string.h>

static uint32_t unit_at(const char *units, size_t unit_bytes, size_t place) {
    uint16_t half = 0;
    uint32_t whole = 0;
    if (unit_bytes == sizeof(whole))
        memcpy(&whole, units + place * sizeof(whole), sizeof(whole));
    else
        memcpy(&half, units + place * sizeof(half), sizeof(half));
    return whole | half;
}

const char *wide_text_narrow_units(struct narrowed *out, const void *units, size_t unit_bytes,
                                   size_t count) {
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    size_t used = 0;
    for (size_t at = 0; at < count && used + 4 < sizeof(out->text); at++) {
        uint32_t point = unit_at(units, unit_bytes, at);
        if (!point)
            break;
        if (unit_bytes == sizeof(uint16_t) && (point & 0xfc00) == 0xd800 && at + 1 < count &&
            (unit_at(units, unit_bytes, at + 1) & 0xfc00) == 0xdc00)
            point = 0x10000 + ((point & 0x3ff) << 10) + (unit_at(units, unit_bytes, ++at) & 0x3ff);
        if (point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
            point = 0xfffd;
        int trailing = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
        out->text[used++] = (char)(leads[trailing] | point >> 6 * trailing);
        while (trailing-- > 0)
            out->text[used++] = (char)(0x80 | (point >> 6 * trailing & 0x3f));
    }
    out->text[used] = '\0';
    return out->text;
}

const char *wide_text_narrow(struct narrowed *out, const wchar_t *wide) {
    return wide ? wide_text_narrow_units(out, wide, sizeof(*wide), SIZE_MAX) : NULL;
}
