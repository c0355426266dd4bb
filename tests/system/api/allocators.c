/* record --memory under Debian's jemalloc, tcmalloc and mimalloc. */
#include "queries.h"

static void setup(void) {
    harness_setup();
    if (harness_is_sanitized())
        cr_skip_test("a sanitized client brings an allocator that must come first");
    if (run("test -f $BUILD/client/patch/libprofd-patch.so").status != 0)
        cr_skip_test("the patcher was not built");
}
TestSuite(allocators, .init = setup, .fini = harness_teardown);

static void compile(const char *allocator) {
    run_ok("g++ -std=c++17 -g -fno-builtin -D%s -c $SOURCE/tests/programs/api/entry_points.cpp",
           allocator);
}

static void link_with(const char *library) {
    run_ok("g++ entry_points.o -Wl,--no-as-needed %s -lm -pthread", library);
}

static void assert_seen_whole(const char *flags) {
    record("--memory %s -- ./a.out", flags);
    assert_rows("SELECT size_bytes FROM allocations WHERE step = 'alloc'"
                " AND size_bytes BETWEEN 70000 AND 70199 AND stack GLOB '*entry_points.cpp*'"
                " AND (stack GLOB 'use_*' OR stack GLOB 'main*') ORDER BY time_ns",
                "70001 70002 70003 70004 70005 70006 70016 70016 70016 70016 70016 70016 70007 "
                "70008 70021 70022 70023 70102 70101");
    cr_assert_str_eq(run_ok("profctl memory --db run.profd --by stack --format json | jq -c"
                            " '[.rows[] | select(.file | test(\"entry_points\")) | .live_bytes]'"),
                     "[70102,70101]");
    yajl_val answer = ask("memory --db run.profd");
    cr_assert(boolean(answer, "exact"), "%s", notes(answer));
    assert_integer(row_named(answer, "malloc"), "unmatched_frees", 0);
    assert_integer(row_named(answer, "malloc"), "double_allocations", 0);
}

static void assert_inexact(const char *command, const char *reason) {
    record("--memory -- %s", command);
    yajl_val answer = ask("memory --db run.profd");
    cr_assert_not(boolean(answer, "exact"));
    assert_contains(notes(answer), "could not be seen");
    assert_contains(run_ok("profctl messages --db run.profd --grep allocator --format csv"),
                    reason);
}

Test(allocators, jemalloc_is_seen_shared_or_static_and_a_stripped_one_is_not_called_exact) {
    compile("JEMALLOC");
    link_with("-ljemalloc");
    assert_seen_whole("");
    link_with("-l:libjemalloc_pic.a");
    assert_seen_whole("");
    run_ok("strip a.out");
    assert_inexact("./a.out", "stripped");
}

Test(allocators, tcmalloc_is_seen_shared_or_static_and_beside_traced_functions) {
    compile("TCMALLOC");
    link_with("-ltcmalloc_minimal");
    assert_seen_whole("");
    link_with("-l:libtcmalloc_minimal.a");
    assert_seen_whole("");
    assert_seen_whole("--functions=all");
}

Test(allocators, mimalloc_is_seen_and_what_cannot_be_followed_is_not_called_exact) {
    compile("MIMALLOC");
    link_with("-lmimalloc");
    assert_seen_whole("");
    assert_inexact("./a.out destroy", "mi_heap_destroy");
    assert_inexact("sh -c 'LD_PRELOAD=${LD_PRELOAD#*:} exec ./a.out'", "was not patched");
}

Test(allocators, a_program_with_address_sanitizer_runs_and_is_not_called_exact) {
    run_ok("echo 'int main(void) {}' | gcc -fsanitize=address -x c -");
    assert_inexact("./a.out", "was not patched");
}

Test(allocators, a_program_that_takes_the_address_of_libcs_malloc_is_exact) {
    run_ok("echo 'void *malloc(unsigned long); void *(*volatile f)(unsigned long);"
           " int main(void) { f = malloc; return !f(10); }' | cc -fno-pie -no-pie -x c -");
    record("--memory -- ./a.out");
    cr_assert(boolean(ask("memory --db run.profd"), "exact"));
}

#define ARM64_PATCHER "$BUILD/tests/programs/patch/libprofd-patch.so"

Test(allocators, entry_points_are_patched_and_have_stacks_on_arm64) {
    if (run("test -f " ARM64_PATCHER " && command -v qemu-aarch64").status != 0)
        cr_skip_test("it needs qemu-user, and gcc-aarch64-linux-gnu when the build is set up");
    run_ok("aarch64-linux-gnu-gcc -O2 -D_GNU_SOURCE -shared -fPIC -fno-builtin -fvisibility=hidden"
           " -I$SOURCE -I$SOURCE/include -I$SOURCE/client/support -o libprofd-memory.so"
           " $SOURCE/client/preload/memory/*.c");
    run_ok("aarch64-linux-gnu-gcc $SOURCE/tests/programs/api/allocator_arm64.S");
    record("-- qemu-aarch64 -cpu max,pauth-impdef=on -L /usr/aarch64-linux-gnu"
           " -E PROFD_ALLOCATORS_ONLY=1 -E LD_PRELOAD=" ARM64_PATCHER ":$PWD/libprofd-memory.so"
           " ./a.out");
    assert_rows("SELECT step, size_bytes, stack GLOB 'main*_start*' FROM allocations"
                " ORDER BY time_ns",
                "alloc,60001,1 free,null,null alloc,60002,1");
    cr_assert(boolean(ask("memory --db run.profd"), "exact"));
}
