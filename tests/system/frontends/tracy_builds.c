#include "tracy_common.h"

SYSTEM_SUITE(tracy_builds);

/* Installs into a staging folder, which is as good as a tree that has been moved. */
static void install(void) {
    need_plain_libraries();
    run_ok("meson install -C $BUILD --no-rebuild --quiet --destdir $PWD/tree");
    const char *libdir = run_ok("dirname $(find $PWD/tree -name libprofclient-tracy.a)");
    setenv("PKG_CONFIG_PATH", text("%s/pkgconfig", libdir), 1);
    setenv("LIBDIR", libdir, 1);
    setenv("STAND_IN", run_ok("pkg-config --variable=standin profclient-tracy"), 1);
    run_ok("mkdir app && printf '#include <tracy/TracyC.h>\\nint main(void) { TracyCZone(zone, 1); "
           "___tracy_startup_profiler(); TracyCZoneEnd(zone); }' | tee app/app.c > app/app.cpp");
}

static void assert_records(const char *program) {
    run_ok("rm -f run.profd");
    record("-- %s", program);
    assert_rows("SELECT name, state FROM zones", "main,closed");
}

static void build_with_cmake(const char *lines, const char *options) {
    if (run("command -v cmake").status != 0)
        cr_skip_test("it needs cmake");
    cr_assert(g_file_set_contents(
        "app/CMakeLists.txt", text("cmake_minimum_required(VERSION 3.14)\n%s", lines), -1, NULL));
    run_ok("cmake -G Ninja -S app -B out %s && cmake --build out", options);
}

Test(tracy_builds, pkg_config_and_meson_link_both_libraries_and_find_tracy_only_when_told) {
    install();
    run_ok("cc app/app.c $(pkg-config --cflags --libs profclient-tracy) -Wl,-rpath,$LIBDIR");
    assert_records("./a.out");
    cr_assert_neq(run("PKG_CONFIG_LIBDIR=$LIBDIR/pkgconfig pkg-config --exists tracy").status, 0);
    cr_assert_str_eq(run_ok("find tree -path '*/include/tracy*' -o -ipath '*/cmake/tracy*'"), "");
    run_ok("echo \"project('app', 'c')\nexecutable('app', 'app.c', dependencies: "
           "dependency('tracy', version: '>= 0.11', static: true))\" > app/meson.build && meson "
           "setup --pkg-config-path $STAND_IN out app && ninja -C out && rm -r tree");
    assert_records("out/app");
}

Test(tracy_builds, cmake_finds_the_package) {
    install();
    build_with_cmake(
        "project(app C)\nfind_package(Tracy 0.12.2 EXACT CONFIG REQUIRED)\nadd_executable(app "
        "app.c)\ntarget_link_libraries(app Tracy::TracyClient)\n",
        "-DTracy_DIR=$STAND_IN");
    assert_records("out/app");
}

Test(tracy_builds, the_folder_stands_in_for_fetched_source_in_a_project_that_exports_a_library) {
    install();
    build_with_cmake(
        "project(app CXX)\ninclude(FetchContent)\nFetchContent_Declare(tracy URL "
        "${CMAKE_SOURCE_DIR}/"
        "absent.tar)\nFetchContent_MakeAvailable(tracy)\ntarget_compile_options(TracyClient "
        "PRIVATE -w)\nadd_library(engine SHARED app.cpp)\ntarget_link_libraries(engine PUBLIC "
        "TracyClient)\ninstall(TARGETS engine EXPORT engine)\ninstall(EXPORT engine DESTINATION "
        "share)\nadd_executable(app app.cpp)\ntarget_link_libraries(app Tracy::TracyClient)\n",
        "-DFETCHCONTENT_SOURCE_DIR_TRACY=$STAND_IN");
    assert_records("out/app");
    cr_assert_str_eq(
        run_ok("cmake --install out --prefix theirs >&2 && find theirs -iname '*tracy*'"), "");
}
