/* Functions that share a name: what they are called, how they are picked, and how they compare. */
#include "common.h"

SYSTEM_SUITE(methods);

static const char *names_in(const char *file, const char *filters) {
    return run_ok("profctl query --db %s %s --format json | jq -r '[.rows[].name] | sort | "
                  "join(\" \")'",
                  file, filters);
}

Test(methods, have_their_class_under_both_compilers_and_in_tracys_macros) {
    if (harness_is_sanitized())
        cr_skip_test("a sanitized library cannot be linked into a plain program");
    const char *const tracy = "-DTRACY_ENABLE -include tracy/Tracy.hpp -DZONE=ZoneScoped";
    const char *const builds[] = {"g++ -std=c++11", text("clang++ %s", tracy),
                                  text("g++ %s -DTracyFunction=__func__", tracy)};
    for (size_t i = 0; i < G_N_ELEMENTS(builds); i++)
        run_ok("%s -I$SOURCE/include -I$SOURCE/include/compat/tracy"
               " $SOURCE/tests/programs/compare/methods.cpp $BUILD/client/libprofclient.a &&"
               " profctl record -o %zu.profd -- ./a.out 100 900",
               builds[i], i);
    cr_assert_str_eq(names_in("0.profd", ""),
                     "Named::run Physics::run Render::run draw game::Box::Box game::Box::action "
                     "game::Box::find game::Box::operator bool game::Box::operator() "
                     "game::Box::operator::operator() game::Box::operator< game::Box::same "
                     "game::Box::~Box game::title load load main::operator() main::operator()");
    cr_assert_str_eq(names_in("1.profd", ""), names_in("0.profd", ""));
    diff_to(0, "0.profd 1.profd --fail-if 'count>0%' --zone '*'");
    cr_assert_str_eq(names_in("2.profd", "--zone run"), "run run");
}

Test(methods, are_picked_and_switched_off_with_or_without_their_class) {
    run_ok("profctl record -o all -- methods 1 1");
    cr_assert_str_eq(names_in("all", "--zone run"), "Physics::run Render::run");
    cr_assert_str_eq(names_in("all", "--zone 'ru*'"), "Physics::run Render::run");
    cr_assert_str_eq(names_in("all", "--zone 'Physics::*'"), "Physics::run");
    cr_assert_str_eq(names_in("all", "--zone 'operator bool'"), "game::Box::operator bool");
    cr_assert_eq(row_count(ask("query --db all --zone 'operator()'")), 4);
    run_ok("PROFD_OFF='ru*' profctl record -o none -- methods 1 1");
    cr_assert_str_eq(names_in("none", "--zone '*run'"), "Named::run");
    run_ok("PROFD_OFF=Render::run profctl record -o one -- methods 1 1");
    cr_assert_str_eq(names_in("one", "--zone run"), "Physics::run");

    start_daemon();
    run_ok("profctl watch --zone run --over 1h && profctl record -- methods 2 3");
    wait_until("profctl watch --format json | jq -e '.rows[0].count == 5'");
}

Test(methods, a_rise_in_one_is_not_hidden_by_a_fall_in_its_namesake) {
    run_ok("profctl record -o base -- methods 100 900 && profctl record -o new -- methods 900 100");
    const char *const names[] = {"run", "load", "draw", "main::operator()"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const char *gate = text("--fail-if 'count>10%%' --zone '%s'", names[i]);
        assert_contains(diff_to(1, text("base new %s", gate)), "in 1 of 2 zones");
        diff_to(0, text("base base %s", gate));
    }
    assert_contains(diff_to(0, "base new --zone draw"), "Shape = double");
}

Test(methods, compare_with_a_recording_that_lacks_their_classes) {
    run_ok(
        "profctl record -o old -- classless-methods 100 900 &&"
        " profctl record -o same -- methods 100 900 && profctl record -o new -- methods 900 100 &&"
        " profctl record -o fewer -- methods 1000 0");
    diff_to(0, "old same --fail-if 'count>0%' --zone '*'");
    diff_to(0, "same old --fail-if 'count>0%' --zone '*'");
    diff_to(0, "old same --fail-if 'count>0%' --zone Physics::run");
    assert_contains(diff_to(1, "old new --fail-if 'count>10%' --zone run"), "Physics::run");
    assert_contains(diff_to(3, "old fewer --fail-if 'count>10%' --zone run"), "ambiguous");
}

Test(methods, files_of_one_name_are_told_apart_by_their_folders) {
    run_ok("profctl record -o base -- exact-zones init:/old/a/util.c:1:100:9 "
           "init:/old/b/util.c:1:900:9");
    run_ok("profctl record -o new -- exact-zones init:/new/a/util.c:1:900:9 "
           "init:/new/b/util.c:1:100:9");
    assert_contains(diff_to(1, "base new --fail-if 'count>10%'"), "in 1 of 2 zones");
}
