/* sample-trace chrome|spall-1|spall-3|perfetto[-zlib|-zstd|-session|-legacy]: writes that sample.
 */
#include "samples.h"

#include <stdio.h>

int main(int argc, char **argv) {
    const char *name = argc > 1 ? argv[1] : "";
    struct bytes out = {0};
    if (g_str_has_prefix(name, "spall"))
        sample_spall(&out, g_str_has_suffix(name, "1") ? 1 : 3);
    else if (g_str_equal(name, "perfetto-session"))
        sample_perfetto_session(&out);
    else if (g_str_equal(name, "perfetto-legacy"))
        sample_perfetto_legacy(&out);
    else if (g_str_has_prefix(name, "perfetto"))
        sample_perfetto(&out, g_str_has_suffix(name, "zlib")   ? PACKED_WITH_ZLIB
                              : g_str_has_suffix(name, "zstd") ? PACKED_WITH_ZSTD
                                                               : PACKED_NOT);
    else
        sample_chrome(&out);
    bool written = fwrite(out.data, out.length, 1, stdout) == 1;
    bytes_clear(&out);
    return !written;
}
