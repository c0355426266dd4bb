#include "common.h"

SYSTEM_SUITE(messages);

Test(messages, come_in_order_with_thread_severity_colour_zone_and_line) {
    const char *line = play("messages");
    yajl_val answer = ASK("messages"), loaded = row_at(answer, 1), slow = row_at(answer, 2);
    assert_rows(answer, 4);
    assert_string(loaded, "text", "loaded 12 files");
    assert_string(loaded, "zone", "load");
    assert_integer(loaded, "line", strtol(line, NULL, 10));
    cr_assert(is_null(loaded, "color"));
    assert_string(slow, "thread", "io");
    assert_string(slow, "severity", "warning");
    assert_integer(slow, "color", 0xff8800);
    cr_assert_lt(integer(loaded, "time_ns"), integer(slow, "time_ns"));
}

Test(messages, are_picked_by_pattern_severity_zone_and_thread) {
    play("messages");
    assert_rows(ASK("messages --grep '^disk [0-9]'"), 2);
    assert_rows(ASK("messages --severity info"), 3);
    assert_rows(ASK("messages --grep '(?i)DISK' --severity error"), 1);
    assert_rows(ASK("messages --zone load"), 1);
    assert_rows(ASK("messages --thread io"), 1);
    assert_contains(notes(ASK("messages --top 3")), "More follow");
    cr_assert_str_eq(notes(ASK("messages --top 4")), "");
    assert_contains(notes(ASK("messages --grep absent")), "none passes --grep");
}

Test(messages, sorted_by_severity_the_worst_come_first_however_late) {
    play("messages");
    yajl_val answer = ASK("messages --sort severity --top 2");
    assert_rows(answer, 2);
    cr_assert_gt(integer(row_at(answer, 0), "time_ns"), integer(row_at(answer, 1), "time_ns"));
    assert_string(row_at(answer, 1), "severity", "warning");
    assert_contains(notes(answer), "the most severe of 4");
    assert_rows(ASK("messages --sort severity"), 4);
}

Test(messages, a_bad_pattern_or_severity_gets_a_clear_error_and_no_output) {
    play("messages");
    struct outcome outcome = run("profctl messages --db run.profd --grep 'a(b'");
    cr_assert_eq(outcome.status, 2);
    cr_assert_str_eq(outcome.out, "");
    assert_contains(outcome.err, "--grep takes a regular expression");
    assert_contains(run("profctl messages --db run.profd --grep '\xff'").err, "UTF-8");
    assert_contains(run("profctl messages --db run.profd --severity loud").err, "warning error");
}

Test(messages, null_huge_and_invalid_texts_stay_text) {
    play("odd_messages");
    yajl_val answer = ASK("messages");
    assert_rows(answer, 5);
    assert_string(row_at(answer, 0), "text", "");
    cr_assert_eq(strlen(string(row_at(answer, 1), "text")), 8192);
    assert_string(row_at(answer, 2), "text", "bad \uFFFD\uFFFD bytes");
    assert_string(row_at(answer, 3), "text", "=1+1, \"quoted\"\n\033[2J 漢字");
    assert_contains(notes(answer), "1 null_text, 1 text_cut, 2 invalid_utf8");
    assert_rows(ASK("messages --grep 漢.$"), 1);
    cr_assert_null(strchr(run_ok("profctl messages --db run.profd"), '\033'));
}

Test(messages, stream_in_constant_memory) {
    play("chatter 400000");
    assert_contains(run_in_little_memory("profctl messages --db run.profd --format csv | tail -1"),
                    "line 400000 ");
}
