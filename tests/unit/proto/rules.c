#include "proto/rules.h"

#include <criterion/criterion.h>
#include <fnmatch.h>

static bool matches(const char *pattern, const char *text) {
    return rules_match(pattern, strlen(pattern), text, strlen(text));
}

/* Every string over @letters has a number. */
static void spell(char *out, unsigned number, const char *letters) {
    for (unsigned base = strlen(letters); number > 0; number = (number - 1) / base)
        *out++ = letters[(number - 1) % base];
    *out = '\0';
}

Test(rules, stars_match_as_in_fnmatch_for_every_short_pattern_and_name) {
    char pattern[8], name[8];
    for (unsigned p = 0; p < 1093; p++) {
        spell(pattern, p, "ab*");
        for (unsigned n = 0; n < 127; n++) {
            spell(name, n, "ab");
            if (matches(pattern, name) != (fnmatch(pattern, name, 0) == 0))
                cr_assert_fail("'%s' against '%s'", pattern, name);
        }
    }
}

Test(rules, brackets_and_question_marks_are_plain_text) {
    cr_assert(matches("operator[]", "operator[]"));
    cr_assert_not(matches("[ab]", "a"));
    cr_assert_not(matches("a?", "ab"));
}

Test(rules, the_last_rule_to_match_a_name_or_its_category_wins) {
    const char rules[ARENA_RULES_BYTES] = "-net*\0+net.send\0-gpu";
    cr_assert(rules_switch_off(rules, "net.poll", 8, "", 0));
    cr_assert_not(rules_switch_off(rules, "net.send", 8, "", 0));
    cr_assert(rules_switch_off(rules, "net.send", 8, "gpu", 3));
    cr_assert_not(rules_switch_off(rules, "draw", 4, "cpu", 3));
}

Test(rules, a_set_without_a_terminator_is_read_no_further_than_its_end) {
    char rules[2 * ARENA_RULES_BYTES];
    memset(rules, '*', ARENA_RULES_BYTES);
    memset(rules + ARENA_RULES_BYTES, 'x', ARENA_RULES_BYTES);
    rules[0] = '-';
    cr_assert(rules_switch_off(rules, "any", 3, "", 0));
}
