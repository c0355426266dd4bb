#include "common.h"

PATCH_SUITE(real_programs);

Test(real_programs, every_count_of_an_interpreter_equals_callgrinds) {
    skip_unless_x86_64();
    run_ok("echo 'var n = 0; for (var i = 0; i < 200; i++) try { JSON.parse(i %% 2 ? \"[1]\" : "
           "\"[\"); }"
           " catch (e) { n++; } print(n);' > script.js");
    assert_unchanged(EVERY_CALL, "duktape-plain script.js");
    run_ok("profctl sql --db run.profd --format csv \"SELECT name, sum(count) FROM zone_totals "
           "WHERE name LIKE 'duk%%' GROUP BY 1\" | tail -n +2 | tr -d '\\r' | sort > ours");
    /* Clones count under their function's name, and its split parts not at all. */
    run_ok("valgrind -q --tool=callgrind --compress-strings=no --separate-recs=1 "
           "--callgrind-out-file=counted duktape-plain script.js && "
           "awk -F'[= ]' '$1 == \"cfn\" { name = $2 } $1 == \"calls\" && name !~ /[.](cold|part)/ "
           "{ sub(/[.].*/, \"\", name); calls[name] += $2 } "
           "END { for (name in calls) print name \",\" calls[name] }' counted | sort > theirs");
    cr_assert_gt(strtol(run_ok("wc -l < ours"), NULL, 10), 100);
    const char *differing = run_ok("comm -23 ours theirs");
    cr_assert_str_empty(differing, "%s", differing);
}

Test(real_programs, debians_programs_do_as_they_did_with_every_library_traced) {
    skip_unless_x86_64();
    cr_assert_str_eq(run_ok("$SOURCE/tests/system/patch/debian-programs quick"), "");
}
