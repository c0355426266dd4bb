#include "client/patch/x86_instruction.h"

#include <criterion/criterion.h>
#include <glib.h>

/* Without the padding at its end. */
enum {
    FORM_BYTES = offsetof(struct instruction_form, immediate) + sizeof(struct instruction_field)
};

/* Every offset is tried, which gives rare and invalid forms too. Returns how many were valid. */
static size_t check_against_zydis(const void *code, size_t length) {
    size_t valid = 0;
    for (uintptr_t at = (uintptr_t)code, end = at + length; at < end; at++) {
        struct instruction fresh, cached;
        /* Now and then the end cuts an instruction short. */
        uintptr_t limit = at % 7 ? end : MIN(end, at + 3);
        bool is_valid = instruction_decode(&fresh, at, limit);
        if (instruction_decode_cached(&cached, at, limit) != is_valid ||
            (is_valid &&
             (cached.next != fresh.next || memcmp(&cached.form, &fresh.form, FORM_BYTES) != 0)))
            cr_assert_fail("they differ at offset %zu", (size_t)(at - (uintptr_t)code));
        valid += is_valid;
    }
    return valid;
}

Test(x86_instruction, the_cache_gives_what_zydis_gives_even_once_it_is_full) {
    enum { CODE_BYTES = 200000, NOISE_WORDS = 100000 };
    extern const char etext[];
    cr_assert_gt(check_against_zydis((const void *)((uintptr_t)etext - CODE_BYTES), CODE_BYTES),
                 CODE_BYTES / 2);
    /* Two 3DNow! instructions that differ only after their displacement. */
    cr_assert_gt(check_against_zydis("\x0f\x0f\x40\x08\x9e\x0f\x0f\x40\x08\xb4", 10), 0);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autofree uint32_t *noise = g_new(uint32_t, NOISE_WORDS);
    for (size_t i = 0; i < NOISE_WORDS; i++)
        noise[i] = g_rand_int(random);
    cr_assert_gt(check_against_zydis(noise, NOISE_WORDS * sizeof(*noise)), NOISE_WORDS);
}
