#include "common.h"

#include <linux/perf_event.h>
#include <math.h>
#include <sys/syscall.h>
#include <unistd.h>

SAMPLING_SUITE(stacks);

Test(stacks, an_unedited_program_is_sampled_with_its_threads_and_children) {
    run_ok(RECORD "--label role=test -- sh -c 'burner calls; exec burner family'");
    yajl_val answer = ASK("samples");
    cr_assert_str_eq(string(row_at(answer, 0), "name"), "heavy");
    assert_burnt(answer, "heavy", 90);
    assert_burnt(answer, "light", 30);
    assert_burnt(answer, "in_thread", 40);
    assert_burnt(answer, "in_child", 40);
    cr_assert_geq(integer(row_named(answer, "middle"), "total_samples"),
                  samples_of(answer, "heavy") + samples_of(answer, "light"));
    cr_assert(boolean(answer, "exact"));
    assert_contains(usual_stack("heavy"), "burn (inlined) < heavy < middle < main < ");
    assert_burnt(ASK("samples --by inlined"), "burn", 200);
    assert_contains(string(row_at(ASK("samples --by line"), 0), "file"), "busy.h");
    assert_burnt(ASK("samples --by thread"), "helper", 40);
    yajl_val helper = ASK("samples --thread helper");
    cr_assert_eq(samples_of(helper, "in_thread"), samples_of(answer, "in_thread"));
    cr_assert_eq(samples_of(helper, "heavy"), 0);
    cr_assert_str_eq(sql_cell("--db run.profd", "SELECT count(*) FROM samples"),
                     text("%d", (int)integer(answer, "samples")));
    cr_assert_str_eq(sql_cell("--db run.profd",
                              "SELECT count(*) FROM processes WHERE name = 'burner'"
                              " AND state = 'exited' AND labels = 'role=test'"),
                     "3");
    cr_assert_str_eq(string(row_named(ASK("query --top 0"), "heavy"), "source"), "sampled");
}

Test(stacks, callers_are_found_without_frame_pointers) {
    run_ok(RECORD "-- burner-no-fp calls signal");
    assert_contains(usual_stack("heavy"), "heavy < middle < main < ");
    assert_contains(usual_stack("heavy"), "< _start <");
    assert_contains(usual_stack("in_handler"), "raiser < main < ");
}

Test(stacks, callers_are_found_through_patched_functions) {
#if !defined(__x86_64__)
    cr_skip_test("only on x86-64 are functions without a patchable entry traced");
#endif
    if (harness_is_sanitized())
        cr_skip_test("a sanitized client cannot be preloaded into a plain build");
    run_ok(RECORD "--functions=all -- burner-no-fp calls signal");
    cr_assert_str_eq(sql_cell("--db run.profd", "SELECT count(*) FROM zones WHERE name = 'middle'"),
                     "1");
    assert_contains(usual_stack("heavy"), "heavy < middle < main < ");
    assert_contains(usual_stack("heavy"), "< _start <");
    assert_contains(usual_stack("in_handler"), "raiser < main < ");
    run_ok("rm run.profd && " RECORD "--functions=all --stacks fp -- burner calls");
    assert_contains(usual_stack("heavy"), "heavy < middle < main < ");
}

Test(stacks, frame_pointers_alone_find_the_callers_of_a_program_that_has_them) {
    run_ok(RECORD "--stacks fp -- burner calls");
    assert_contains(usual_stack("heavy"), "heavy < middle < main < ");
}

Test(stacks, beyond_the_stacks_copy_frame_pointers_go_on_or_the_stack_says_that_it_is_truncated) {
    g_autoptr(GString) whole = g_string_new("light < ");
    for (int level = 0; level <= 40; level++)
        g_string_append(whole, "descend < ");
    run_ok(RECORD "-- burner deep");
    assert_contains(usual_stack("light"), text("%smain < ", whole->str));
    cr_assert_null(strstr(usual_stack("light"), "(truncated)"));
    run_ok("rm run.profd && " RECORD "-- burner-no-fp deep");
    assert_contains(usual_stack("light"), "descend < descend < (truncated)");
    assert_contains(notes(ASK("samples")), "--stack-copy");
}

Test(stacks, time_in_the_kernel_is_charged_to_the_calling_stack) {
    struct perf_event_attr attr = {.size = sizeof(attr), .type = PERF_TYPE_SOFTWARE, .disabled = 1};
    if (close((int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0)) != 0)
        cr_skip_test("the kernel cannot be sampled here");
    run_ok(RECORD "-- burner-no-fp kernel calls");
    yajl_val answer = ASK("samples");
    assert_burnt(answer, "(kernel)", 200);
    assert_between(integer(row_named(answer, "in_kernel"), "total_samples"), 100, 400);
    assert_contains(usual_stack("(kernel)"), "read < ");
    assert_contains(usual_stack("(kernel)"), " < in_kernel < main < ");
}

Test(stacks, the_rate_sets_what_a_sample_stands_for) {
    run_ok("profctl record -o run.profd --sample=4000 --no-switches -- burner calls");
    yajl_val answer = ASK("samples");
    assert_burnt(answer, "heavy", 4 * 90);
    assert_integer(row_named(answer, "heavy"), "self_ns", samples_of(answer, "heavy") * 250000);
    cr_assert_str_eq(sql_cell("--db run.profd", "SELECT count(*) FROM context_switches"), "0");
}

/* Both sample the same execution, at rates that do not keep step. It is ended after a second of
 * CPU time, so that a fast machine gives as many samples as a slow one. perf lists a function's
 * clones apart, so their samples are added up. */
Test(stacks, duktapes_top_functions_agree_with_perf_report) {
    if (run("perf version").status != 0)
        cr_skip_test("perf is missing; ./dev oracles installs it");
    run_ok("profctl record -o run.profd --sample=3001 -- perf record -q -N -e cpu-clock:u -F 2503"
           " --no-bpf-event -o perf.data sh -c '! prlimit --cpu=1 --core=0 duktape-plain"
           " $SOURCE/tests/programs/duktape/demo.js 1000000'");
    yajl_val ours = ASK("samples --process duktape-plain");
    g_auto(GStrv) theirs = g_strsplit(
        run_ok("perf report -i perf.data --stdio -q --comms duktape-plain --sort sym -F sample,sym"
               " | awk 'NF { sub(/[.].*/, \"\", $3); sum[$3] += $1 }"
               " END { for (name in sum) print sum[name], name }' | sort -rn"),
        "\n", -1);
    double our_total = (double)(integer(ours, "samples") - samples_of(ours, "(kernel)")),
           their_total = 0;
    for (char **line = theirs; *line; line++)
        their_total += g_ascii_strtod(*line, NULL);
    cr_assert_gt(MIN(our_total, their_total), 500);
    for (int i = 0; i < 10 && theirs[i]; i++) {
        const char *name = strchr(theirs[i], ' ') + 1;
        if (!g_str_has_prefix(name, "duk")) /* libc has several names for one function */
            continue;
        double expected = g_ascii_strtod(theirs[i], NULL) / their_total;
        double error = sqrt(expected * (1 - expected) * (1 / our_total + 1 / their_total));
        double share = (double)samples_of(ours, name) / our_total;
        cr_expect_leq(fabs(share - expected), 4.5 * error, "%s: %.3f against perf's %.3f", name,
                      share, expected);
        cr_expect_gt(share, 0, "%s", name);
    }
}

Test(stacks, flags_that_make_no_sense_are_refused_before_anything_runs) {
    const char *const cases[][2] = {
        {"record --sample=0 -- touch ran", "from 1 to"},
        {"record --sample=fast -- touch ran", "not 'fast'"},
        {"record --sample --stacks lbr -- touch ran", "fp dwarf"},
        {"record --stacks dwarf -- touch ran", "need --sample"},
        {"record --sample --stacks dwarf --stack-copy 1M -- touch ran", "63K"},
        {"sample", "needs a process"},
        {"sample ./game", "record --sample"},
        {"sample 2147483647", "no process"},
        {"sample 1 --duration 5", "with a unit"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct outcome outcome = run("profctl %s", cases[i][0]);
        cr_assert_eq(outcome.status, cases[i][0][0] == 'r' ? 125 : 2, "%s", cases[i][0]);
        assert_contains(outcome.err, cases[i][1]);
    }
    run_ok("test ! -e ran && profctl record -o run.profd -- ten-rounds");
    assert_contains(notes(ASK("samples")), "was not sampled");
    cr_assert(is_null(row_at(ASK("query"), 0), "on_cpu_ns"));
}
