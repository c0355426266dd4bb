#include "proto/quantity.h"

#include <criterion/criterion.h>

/* Both give -1 for what is refused. */
static int64_t size_of(const char *text) {
    uint64_t value;
    return quantity_parse_size(text, strlen(text), &value) ? (int64_t)value : -1;
}

static int64_t time_of(const char *text) {
    uint64_t value;
    return quantity_parse_time(text, strlen(text), &value) ? (int64_t)value : -1;
}

Test(quantity, sizes_are_read_as_people_type_them) {
    cr_assert_eq(size_of("4096"), 4096);
    cr_assert_eq(size_of("64M"), 64 << 20);
    cr_assert_eq(size_of(" 500 MB \r"), 500 << 20);
    cr_assert_eq(size_of("1.5kib"), 1536);
    cr_assert_eq(size_of(".5G"), 1 << 29);
    cr_assert_eq(size_of("2 TB"), INT64_C(2) << 40);
}

Test(quantity, times_are_exact_and_need_a_unit_unless_they_are_zero) {
    cr_assert_eq(time_of("1.5ms"), 1500000);
    cr_assert_eq(time_of("0.000000001s"), 1);
    cr_assert_eq(time_of("7\u00b5s"), 7000);
    cr_assert_eq(time_of("2 min"), 120000000000);
    cr_assert_eq(time_of("2 Weeks"), time_of("14d"));
    cr_assert_eq(time_of("0"), 0);
    cr_assert_eq(time_of("5"), -1);
}

Test(quantity, nonsense_and_overflow_are_refused) {
    const char *const sizes[] = {"",     "M",     ".",           "-1",
                                 "1,5M", "1.2.3", "1e3",         "12X",
                                 "1 2",  "1MM",   "8589934592G", "111111111111111111111"};
    for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++)
        cr_assert_eq(size_of(sizes[i]), -1, "'%s' was accepted", sizes[i]);
    cr_assert_eq(time_of("9223372036854775807ns"), INT64_MAX);
    cr_assert_eq(time_of("9223372036854775808ns"), -1);
    cr_assert_eq(time_of("99999999999999999999d"), -1);
}
