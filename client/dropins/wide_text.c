#include "client/dropins/wide_text.h"

#include <stdint.h>

const char *wide_text_narrow(struct narrowed *out, const wchar_t *wide) {
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    if (!wide)
        return NULL;
    size_t used = 0;
    for (; *wide && used + 4 < sizeof(out->text); wide++) {
        uint32_t point = (uint32_t)*wide;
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
