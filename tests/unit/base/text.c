#include "base/text.h"

#include <criterion/criterion.h>

static void assert_text(char *owned, const char *expected) {
    cr_assert_str_eq(owned, expected);
    g_free(owned);
}

static void assert_short(struct short_text got, const char *expected) {
    cr_assert_str_eq(got.text, expected);
}

Test(text, nothing_that_could_steer_a_terminal_gets_through) {
    assert_text(text_for_terminal("a\033[2J\n\t\r\177"), "a\\x1b[2J\\n\\t\\r\\x7f");
    assert_text(text_for_terminal("\302\233 \342\200\250"), "\\u009b \\u2028");
    assert_text(text_for_terminal("caf\351 \u65e5"), "caf\ufffd \u65e5");
}

Test(text, whole_numbers_read_as_printf_writes_them) {
    static const int64_t numbers[] = {0, 7, -1, 10, 999999999999999, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        assert_text(g_strdup_printf("%" G_GINT64_FORMAT, numbers[i]),
                    text_integer(numbers[i]).text);
    static const double reals[] = {0, -0.0, -3, 999999999999999, 1e15, -1e300, 2.5};
    for (size_t i = 0; i < G_N_ELEMENTS(reals); i++)
        assert_text(g_strdup_printf("%.15g", reals[i]), text_real(reals[i]).text);
}

Test(text, clipping_counts_cells_and_never_passes_the_width) {
    const char *mixed = "a\u65e5\u672ce\u0301\u8a9ez";
    cr_assert_eq(text_width(mixed), 9);
    for (int width = 1; width <= 9; width++) {
        for (gboolean keep_end = FALSE; keep_end <= TRUE; keep_end++) {
            g_autofree char *clipped = text_clip(mixed, width, keep_end);
            cr_assert(g_utf8_validate(clipped, -1, NULL));
            cr_assert(text_width(clipped) <= width && text_width(clipped) >= width - 1);
        }
    }
    assert_text(text_clip("abcdef", 4, FALSE), "abc\u2026");
    assert_text(text_clip("abcdef", 4, TRUE), "\u2026def");
    assert_text(text_clip("abcd", 4, FALSE), "abcd");
}

Test(text, counts_are_grouped_in_threes) {
    assert_short(text_count(0), "0");
    assert_short(text_count(-999), "-999");
    assert_short(text_count(1000), "1,000");
    assert_short(text_count(INT64_MIN), "-9,223,372,036,854,775,808");
}

Test(text, amounts_have_three_digits_even_where_rounding_carries) {
    assert_short(text_duration(999), "999 ns");
    assert_short(text_duration(9996), "10.0 us");
    assert_short(text_duration(999600), "1.00 ms");
    assert_short(text_duration(-1234567), "-1.23 ms");
    assert_short(text_duration(7200000000000), "7200 s");
    assert_short(text_bytes(1536), "1.50 KiB");
    assert_short(text_bytes(1023), "1.00 KiB");
}
