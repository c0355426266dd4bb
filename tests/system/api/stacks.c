#include "queries.h"

static void setup(void) {
    harness_setup();
    if (harness_is_sanitized())
        cr_skip_test("a sanitized client brings an allocator that must come first");
}
TestSuite(event_stacks, .init = setup, .fini = harness_teardown);

#define PROGRAM "stack-user $BUILD/tests/programs/api/lib{narrow,wide}-frame.so"

/* The line of a stack for the source line that ends in that comment. */
static const char *frame(const char *function, const char *comment) {
    return text("%s:%s", function,
                run_ok("grep -n '/. %s ./' $SOURCE/tests/programs/api/stack_user.c | cut -d: -f1",
                       comment));
}

/* Each distinct stack of those rows, as "inner:line outer:line", and how many rows have it. */
static const char *stacks_of(const char *source, int depth) {
    return run_ok("profctl sql --db run.profd --format json \"SELECT stack FROM %s\" | jq -r '"
                  "[.rows[].stack | split(\"\\n\")[:%d] | map(sub(\" [(].*:\"; \":\") | "
                  "rtrimstr(\")\")) | join(\" \")] | group_by(.)[] | \"\\(.[0]) x\\(length)\"'",
                  source, depth);
}

static void assert_starts_at(const char *source, const char *comment) {
    cr_assert_str_eq(stacks_of(source, 1), text("%s x2", frame("each_event", comment)));
}

static void assert_every_stack_is_right(void) {
    cr_assert_str_eq(
        stacks_of("allocations WHERE name = 'own' AND step = 'alloc'", 2),
        text("%s %s x2", frame("inlined", "inlined alloc"), frame("each_event", "calls inlined")));
    assert_starts_at("allocations WHERE name = 'own' AND step = 'free'", "own free");
    assert_starts_at("locks WHERE name = 'own'", "own lock");
    assert_starts_at("messages WHERE text = 'own'", "own message");
    assert_starts_at("allocations WHERE size_bytes = 70001", "plain malloc");
    assert_starts_at("locks WHERE step = 'acquired'", "plain lock");
    assert_rows("SELECT count(*) FROM allocations WHERE size_bytes = 70001"
                " AND stack GLOB 'each_event*?main (*_start*' AND stack NOT GLOB '*profd_*'"
                " AND stack NOT GLOB '*(truncated)'",
                "2");
    assert_rows("SELECT DISTINCT length(stack) - length(replace(stack, char(10), '')),"
                " stack GLOB '*(truncated)' FROM messages WHERE text = 'deep'",
                "128,1");
    assert_rows("SELECT count(*), count(DISTINCT stack) FROM messages WHERE text = 'branch'",
                "4096,2048");
    assert_rows("SELECT stack GLOB 'called_back*narrow*run*run_plugin*',"
                " stack GLOB 'called_back*wide*run*run_plugin*', count(*)"
                " FROM messages WHERE text = 'plugin' GROUP BY 1, 2",
                "0,1,2 1,0,2");
}

Test(event_stacks, they_start_at_the_callers_line_and_stay_right_when_cached_or_unloaded) {
    record("--memory --locks -- " PROGRAM);
    assert_every_stack_is_right();
    run_ok("profctl export --db run.profd --format profd --since 1ns -o part.profd &&"
           " mv part.profd run.profd");
    assert_starts_at("messages WHERE text = 'own'", "own message");
}

Test(event_stacks, they_leave_out_the_stubs_that_patched_functions_return_to) {
    record("--memory --locks --functions=all -- " PROGRAM);
    assert_rows("SELECT count(*) FROM zones WHERE name = 'each_event'", "2");
    assert_every_stack_is_right();
}

Test(event_stacks, those_of_a_signal_handler_go_on_through_the_code_that_it_interrupted) {
    record("-- stack-user");
    /* One that interrupts the writing of another event is dropped. */
    long long kept = 300 - integer(ask("messages --db run.profd"), "lost");
    cr_assert_str_eq(stacks_of("messages WHERE text = 'handler'", 1),
                     text("%s x%lld", frame("on_timer", "in handler"), kept));
    assert_rows("SELECT DISTINCT stack GLOB '*?main (*_start*' FROM messages", "1");
}
