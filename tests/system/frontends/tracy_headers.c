#include "tracy_common.h"

SYSTEM_SUITE(tracy_headers);

#define STRICT " -Wall -Wextra -Wshadow -Wpedantic -Wconversion -Wundef -Werror "
#define WRAPPERS "$SOURCE/../shared/real-headers"

static void compile_every_macro(const char *c, const char *cxx, const char *flags) {
    static const char *const switches[] = {"-DTRACY_ENABLE -DTRACY_FIBERS", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(switches); i++)
        run_ok("%s -std=c99 -fsyntax-only %s %s " PROGRAMS
               "every_macro.c && %s -std=c++14 -fsyntax-only %s %s " PROGRAMS "every_macro.cpp",
               c, flags, switches[i], cxx, flags, switches[i]);
}

Test(tracy_headers, every_macro_compiles_without_a_warning_under_gcc) {
    compile_every_macro("gcc", "g++", STRICT OURS);
}

Test(tracy_headers, every_macro_compiles_without_a_warning_under_clang) {
    compile_every_macro("clang", "clang++", STRICT OURS);
}

/* Tracy 0.13.1 defines TracyIsStarted only when it is off. */
#define REAL_FLAGS THEIRS "-w -DWITHOUT_SAMPLING -DTracyIsStarted=false"

Test(tracy_headers, the_same_program_compiles_against_the_real_headers_under_gcc) {
    need_real_tracy();
    compile_every_macro("gcc", "g++", REAL_FLAGS);
}

Test(tracy_headers, the_same_program_compiles_against_the_real_headers_under_clang) {
    need_real_tracy();
    compile_every_macro("clang", "clang++", REAL_FLAGS);
}

Test(tracy_headers, that_program_leaves_out_no_real_macro_and_the_library_no_real_symbol) {
    need_real_tracy();
    run_ok("sed -En 's/^# *define +((Tracy|Zone|Frame|Lock|Shared)[A-Za-z]*).*/\\1/p' " ORACLE
           "include/tracy/tracy/Tracy.hpp " ORACLE
           "include/tracy/tracy/TracyC.h | sort -u > real && cat " PROGRAMS
           "every_macro.c* | grep -o '[A-Za-z]*' | sort -u > used");
    cr_assert_str_eq(run_ok("comm -23 real used | xargs"),
                     "TracyConcat TracyConcatIndirect TracyFile TracyFunction TracyLine");
    run_ok("list() { nm -D --defined-only $1 | grep -o ' ___tracy_.*' | grep -v demangle | sort; "
           "}; list " ORACLE "lib/libTracyClient.so > real && list "
           "$BUILD/client/frontends/tracy/libprofclient-tracy.so > ours && test -s real");
    cr_assert_str_eq(run_ok("comm -23 real ours"), "");
}

Test(tracy_headers, every_real_colour_has_the_same_value) {
    need_real_tracy();
    run_ok("sed -En 's/^ +(\\w+) = (0x\\w+),.*/static_assert(tracy::Color::\\1 == \\2, "
           "\"\");/p' " ORACLE
           "include/tracy/common/TracyColor.hpp > colors.cpp && test -s colors.cpp && g++ "
           "-std=c++11 -fsyntax-only -include tracy/Tracy.hpp" OURS "colors.cpp");
}

Test(tracy_headers, switched_off_they_evaluate_nothing_and_need_no_library) {
    run_ok("echo 'void c_macros(void); int main(void) { c_macros(); }' > main.c && for off in '' "
           "'-DTRACY_ENABLE -DPROFD_DISABLE'; do cc $off" OURS "main.c " PROGRAMS
           "every_macro.c && g++ -std=c++11 $off -UTRACY_ENABLE" STRICT OURS PROGRAMS
           "newer.cpp || exit; done");
    run_ok("printf '#include <tracy/Tracy.hpp>\\nint main() { ZoneScopedN(no); TracyPlot(such, "
           "name); }' | g++ -x c++" OURS "-");
}

Test(tracy_headers, fiber_macros_exist_only_when_asked_for) {
    const char *probe = "echo | g++ -x c++ -dM -E -include tracy/Tracy.hpp -include tracy/TracyC.h "
                        "-DTRACY_ENABLE" OURS;
    cr_assert_str_eq(run_ok("%s - | grep -Ec '^#define TracyC?Fiber' || true", probe), "0");
    cr_assert_str_eq(run_ok("%s -DTRACY_FIBERS - | grep -Ec '^#define TracyC?Fiber'", probe), "5");
}

Test(tracy_headers, zones_compile_in_c_inline_functions_and_in_coroutines) {
    run_ok("printf '#include <tracy/TracyC.h>\\ninline void f(void) { TracyCZone(zone, 1) "
           "TracyCPlot(\"p\", 1) TracyCMessageL(\"m\") TracyCZoneEnd(zone) }\\n' > f.c &&"
           " for cc in gcc clang; do $cc -c -DTRACY_ENABLE" STRICT OURS "f.c || exit; done");
    cr_assert(g_file_set_contents(
        "f.cpp",
        "#include <coroutine>\n#include <tracy/Tracy.hpp>\nusing never = std::suspend_never;\n"
        "struct task { struct promise_type { task get_return_object() { return {}; }\n"
        "  never initial_suspend(); never final_suspend() noexcept;\n"
        "  void return_void(); void unhandled_exception(); }; };\n"
        "task f() { ZoneScoped; co_await never{}; TracyPlot(\"p\", 1.0); FrameMark; }\n",
        -1, NULL));
    run_ok("for cc in g++ clang++; do $cc -std=c++20 -c -DTRACY_ENABLE" STRICT OURS
           "f.cpp || exit; done");
}

static void build_wrapper_user(const char *compiler, const char *header, const char *source) {
    need_plain_libraries();
    if (run("test -f " WRAPPERS "/%s", header).status != 0)
        cr_skip_test("%s is not in ../shared/real-headers", header);
    cr_assert(g_file_set_contents("source", source, -1, NULL));
    const char *build =
        text("%s -Wall -Wextra -Werror -include " WRAPPERS "/%s source" OURS, compiler, header);
    run_ok("%s -o off && ./off && %s -DTRACY_ENABLE -DTRACY_FIBERS -o on" LIBRARIES, build, build);
    record("-- ./on");
}

Test(tracy_headers, the_wrapper_of_yams_works_unedited) {
    build_wrapper_user(
        "g++ -x c++", "yams_profiling.h",
        "#include <shared_mutex>\n#include <mutex>\n#include <string>\n"
        "YAMS_LOCKABLE(std::mutex, one); YAMS_SHARED_LOCKABLE(std::shared_mutex, many);\n"
        "int main() { YAMS_SET_THREAD_NAME(\"yams\"); YAMS_ZONE_SCOPED();\n"
        "for (int64_t i = 1; i <= 3; i++) { YAMS_ZONE_SCOPED_N(\"n\"); YAMS_FRAME_MARK();\n"
        "  { YAMS_ZONE_SCOPED_C(1); YAMS_WORKER_QUEUE_PLOT(i); }\n"
        "  { YAMS_ZONE_SCOPED_NC(\"nc\", 2); YAMS_PLOT(std::string(20, 'p').c_str(), i); } }\n"
        "{ YAMS_EMBEDDING_ZONE_BATCH(8); { YAMS_VECTOR_SEARCH_ZONE(5, 0.5); } }\n"
        "{ YAMS_ONNX_ZONE(\"run\"); YAMS_PLOT_F(\"f\", 2); }\n"
        "YAMS_FIBER_ENTER(\"task\"); { YAMS_STORAGE_ZONE(\"put\"); } YAMS_FIBER_LEAVE();\n"
        "YAMS_FRAME_MARK_NAMED(\"a\"); YAMS_FRAME_MARK_START(\"b\"); YAMS_FRAME_MARK_END(\"b\");\n"
        "YAMS_ALLOC(&one, 7); YAMS_FREE(&one); YAMS_MESSAGE(\"xy\", 1); YAMS_MESSAGE_L(\"z\");\n"
        "std::lock_guard writing(one); std::shared_lock reading(many); }\n");
    assert_clean();
    assert_rows("SELECT thread, name, depth, color, count(*) FROM zones GROUP BY 1, 2, 3",
                "task,Storage::put,0,33023,1 yams,Embedding::Batch,1,null,1 "
                "yams,ONNX::run,1,65280,1 yams,Vector::Search,2,null,1 yams,main,0,null,1 "
                "yams,main,2,1,3 yams,n,1,null,3 yams,nc,2,2,3");
    assert_rows(
        "SELECT name, printf('%g', sum(value)) FROM plots WHERE line GROUP BY 1",
        "BatchSize,8 SearchK,5 SearchThreshold,0.5 WorkerQueue,6 f,2 pppppppppppppppppppp,6");
    assert_rows("SELECT name, count(*) FROM frames GROUP BY 1", "a,1 b,2 frame,3");
    assert_rows("SELECT count(*), max(size_bytes) FROM allocations", "2,7");
    assert_rows("SELECT text FROM messages ORDER BY time_ns", "x z");
    assert_rows(LOCK_STEPS "ORDER BY time_ns", "acquired acquired* released* released");
}

Test(tracy_headers, the_wrapper_of_openairinterface_works_unedited_with_a_zone_left_open) {
    build_wrapper_user(
        "gcc -x c", "oai_instrumentation.h",
        "static void decode(int fails) { TracyCZone(ctx, 1); if (fails) return;\n"
        "  TracyCZoneEnd(ctx); }\n"
        "int main(void) { for (int i = 0; i < 4; i++) { TracyCZone(ctx, 1); decode(i == 1);\n"
        "  TracyCPlot(\"slot\", i); TracyCZoneEnd(ctx); TracyCFrameMark; } }\n");
    assert_rows("SELECT name, depth, state, count(*) FROM zones GROUP BY 1, 2, 3",
                "decode,1,abandoned,1 decode,1,closed,3 main,0,closed,4");
    assert_rows(
        "SELECT printf('%g', sum(value)), (SELECT count(*) FROM frames) FROM plots WHERE line",
        "6,4");
}
