#include "base/cleanup.h"
#include "base/compress.h"

#include <criterion/criterion.h>

Test(bytes, numbers_at_every_power_of_two_read_back) {
    for (int bit = 0; bit < 64; bit++) {
        CLEANUP(bytes_clear) struct bytes bytes = {0};
        uint64_t power = UINT64_C(1) << bit;
        const uint64_t values[] = {power - 1, power, -power, ~power};
        for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
            bytes_add_unsigned(&bytes, values[i]);
            bytes_add_signed(&bytes, (int64_t)values[i]);
        }
        struct reader in = reader_of(bytes.data, bytes.length);
        for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
            cr_assert_eq(reader_unsigned(&in), values[i]);
            cr_assert_eq(reader_signed(&in), (int64_t)values[i]);
        }
        cr_assert(!in.broken && reader_left(&in) == 0);
    }
}

Test(bytes, a_reader_breaks_on_what_is_cut_short_endless_or_over_its_limit) {
    struct reader cut = reader_of("\x80", 1), long_text = reader_of("\5abc", 4);
    struct reader endless = reader_of("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\1", 11);
    struct reader large = reader_of("\11\12", 2);
    cr_assert(reader_unsigned(&cut) == 0 && cut.broken);
    cr_assert(reader_unsigned(&endless) == 0 && endless.broken);
    struct reader text = reader_sized(&long_text);
    cr_assert(reader_left(&text) == 0 && long_text.broken);
    cr_assert(reader_at_most(&large, 9) == 9 && !large.broken);
    cr_assert(reader_at_most(&large, 9) == 0 && large.broken);
}

Test(bytes, no_flipped_bit_makes_a_frame_read_as_something_else) {
    static const char text[] = "zones, zones and more zones: 0123456789";
    for (enum compression how = COMPRESS_REPEATS; how <= COMPRESS_NOISE; how++) {
        CLEANUP(bytes_clear) struct bytes frame = {0};
        CLEANUP(bytes_clear) struct bytes plain = {0};
        compress_append(&frame, text, sizeof(text), how);
        struct reader intact = reader_of(frame.data, frame.length);
        cr_assert(compress_read(&intact, &plain) && reader_left(&intact) == 0);
        for (size_t bit = 0; bit < 8 * frame.length; bit++) {
            frame.data[bit / 8] ^= 1 << bit % 8;
            struct reader in = reader_of(frame.data, frame.length);
            cr_assert(!compress_read(&in, &plain) ||
                      (plain.length == sizeof(text) && !memcmp(plain.data, text, sizeof(text))));
            frame.data[bit / 8] ^= 1 << bit % 8;
        }
    }
}
