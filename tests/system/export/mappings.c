/* pprof's mappings, as `go tool pprof -raw` reads them, against what readelf says of the files. */
#include "../sampling/common.h"
#include "readers.h"

SAMPLING_SUITE(mappings);

static void record_program_and_library(const char *options, const char *export_options) {
    pprof_top();
    if (harness_is_sanitized())
        cr_skip_test("a sanitized library cannot be loaded into a plain program");
    run_ok("echo '#include <stdlib.h>\n#include <time.h>\nvoid *in_library(void) {"
           " while (clock() < 60000) continue; return malloc(7); }' |"
           " cc -g -x c - -shared -fPIC -Wl,--build-id -o libpart.so &&"
           " echo 'void *in_library(void); int main(void) { return !in_library(); }' |"
           " cc -x c - -Wl,--build-id,-rpath,$PWD -L. -lpart -o app");
    run_ok("profctl record -o run.profd %s -- ./app && profctl export --db run.profd %s"
           " --format pprof -o profile && GOCACHE=$PWD/cache go tool pprof -raw profile >raw",
           options, export_options);
}

static void assert_in_module(const char *function, const char *file) {
    const char *mapping = run_ok("sed -En 's/.* M=([0-9]+) %s .*/\\1/p' raw | sort -u", function);
    cr_assert_str_eq(
        run_ok("sed '1,/^Mappings/d' raw | awk '$1 == \"%s:\" { print $3, $4 }'", mapping),
        run_ok("echo $(realpath %s) $(readelf -n %s | sed -n 's/.*Build ID: //p')", file, file),
        "%s in:\n%s", function, read_file("raw"));
}

static void assert_both_modules(void) {
    assert_in_module("main", "app");
    assert_in_module("in_library", "libpart.so");
    assert_contains(run_ok("%s profile", pprof_top()), "File: app\n");
}

Test(mappings, of_samples) {
    record_program_and_library("--sample", "");
    assert_both_modules();
}

Test(mappings, of_traced_functions) {
    record_program_and_library("--functions=all --library libpart.so", "");
    assert_both_modules();
}

Test(mappings, of_allocations) {
    record_program_and_library("--memory", "--heap allocated");
    assert_both_modules();
}
