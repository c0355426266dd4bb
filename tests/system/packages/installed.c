/* What an installed copy offers. check-installs tries the packages and a fresh clone. */
#include "harness.h"

SYSTEM_SUITE(installed);

#define APP "$SOURCE/tests/programs/common/ten_rounds.c"

static void need_plain_build(void) {
    if (harness_is_sanitized())
        cr_skip_test("it is about the files of a plain build");
}

/* Installs into a staging folder, which is as good as a tree that has been moved. */
static void install_tree(void) {
    need_plain_build();
    run_ok("meson install -C $BUILD --no-rebuild --quiet --destdir $PWD/tree");
    setenv("PREFIX", run_ok("dirname $(dirname $(find $PWD/tree -path '*/bin/profctl'))"), 1);
}

static void need(const char *program) {
    if (run("command -v %s", program).status != 0)
        cr_skip_test("%s is missing; ./dev oracles installs it", program);
}

static void assert_ten_rounds_records(const char *program) {
    run_ok("profctl record -o run.profd -- %s", program);
    assert_integer(row_named(ask("query --db run.profd"), "round"), "count", 30);
}

Test(installed, cmake_finds_the_shared_static_and_disabled_targets) {
    install_tree();
    run_ok("mkdir app && cat >app/CMakeLists.txt <<END\n"
           "cmake_minimum_required(VERSION 3.14)\n"
           "project(app C)\n"
           "find_package(profd 99 QUIET)\n"
           "if(profd_FOUND)\n message(FATAL_ERROR \"version 99 was accepted\")\nendif()\n"
           "find_package(profd 0.1 REQUIRED)\n"
           "find_package(profd REQUIRED)\n"
           "foreach(kind client client_static disabled)\n"
           "  add_executable(\\${kind} " APP ")\n"
           "  target_link_libraries(\\${kind} profd::\\${kind})\n"
           "endforeach()\n"
           "END\n"
           "cmake -G Ninja -S app -B out -DCMAKE_PREFIX_PATH=$PREFIX && cmake --build out");
    assert_ten_rounds_records("out/client");
    assert_ten_rounds_records("out/client_static");
    cr_assert_str_eq(run_ok("readelf -d out/client* out/disabled | grep -c libprofclient"), "1");
    run_ok("out/disabled && ! nm out/disabled | grep profd_zone");
}

Test(installed, as_a_subproject_it_needs_no_other_library_and_installs_nothing) {
    need_plain_build();
    run_ok("mkdir -p app/subprojects app/own && ln -s $SOURCE app/subprojects/profd &&"
           " cp " APP " app && cat >app/meson.build <<END\n"
           "project('app', 'c', default_options: ['buildtype=plain', 'werror=true'])\n"
           "executable('ten-rounds', 'ten_rounds.c', install: true,\n"
           "  dependencies: dependency('profclient', fallback: 'profd', static: true))\n"
           "END\n"
           "PKG_CONFIG_LIBDIR=$PWD/app/own meson setup out app &&"
           " meson install -C out --destdir $PWD/tree");
    cr_assert_str_eq(run_ok("find tree ! -type d -printf '%%f\\n'"), "ten-rounds");
    assert_ten_rounds_records("out/ten-rounds");
}

Test(installed, the_exported_symbols_and_the_version_are_those_that_the_package_promises) {
    need_plain_build();
    run_ok(
        "for library in $(find $BUILD/client -name 'libprofclient*.so.0'); do"
        "  nm -D --defined-only $library | awk -v name=${library##*/} '{ symbol = $3;"
        "   if (!sub(/@@/, \"@\", symbol)) symbol = symbol \"@\" ($2 == \"A\" ? symbol : \"Base\");"
        "   print name, symbol }'; done | sort >found &&"
        " awk '/^lib/ { name = $1 } /^ / { print name, $1 }' $SOURCE/debian/libprofclient0.symbols"
        "  | sort | diff - found >&2");
    assert_contains(read_file("found"), "libprofclient.so.0 profd_zone_begin@PROFD_0.1");
    cr_assert_str_eq(run_ok("sed -n '1s/.*(\\(.*\\)).*/profctl \\1/p' $SOURCE/debian/changelog"),
                     run_ok("profctl --version"));
}

Test(installed, the_man_pages_are_well_formed_and_leave_nothing_out) {
    need("mandoc");
    need_plain_build();
    run_ok("mandoc -T lint -W warning $BUILD/docs/man/*.[135] >&2 &&"
           " for page in $BUILD/docs/man/*.[135]; do"
           "  mandoc -T utf8 -O width=200 $page | sed 's/.\\x08//g' >${page##*/}; done");
    cr_assert_str_empty(run_ok(
        "lacks() { while read -r word; do grep -qwe \"$word\" $1 || echo \"$1 lacks $word\"; done; "
        "};"
        "flags() { \"$@\" --help | grep -oP '^  (-., )?\\K--[\\w-]+(?![\\w,-])'; };"
        "for name in $(profctl --help | sed -n '/^Examples/q; s/^  \\([a-z]*\\) .*/\\1/p'); do"
        "  sed -n \"/^   profctl $name /,/^   profctl /p\" profctl.1 >$name.txt;"
        "  flags profctl $name | lacks $name.txt; "
        "done; "
        "flags profd | lacks profd.1; "
        "grep -oP '^(#define |PROFD_API [^(]* )\\K(PROFD|profd)_\\w*[A-Za-z](?=\\()'"
        "  $SOURCE/include/profd/profd.h | lacks profd.3; "
        "grep -oP '^#\\K\\w+(?= =)' $SOURCE/systemd/profd.conf | lacks profd.conf.5"));
    assert_contains(read_file("query.txt"), "the most rows to show");
}

/* What is typed, with a tab for each completion, and the words that the shell then has. */
static const char *const completions[][2] = {
    {"profctl postm\t", "profctl|postmortem"},
    {"profctl help que\t", "profctl|help|query"},
    {"profctl query --al\t--sort p99\t--by thr\t", "profctl|query|--all|--sort|p99|--by|thread"},
    {"profctl locks --sort=cont\t", "profctl|locks|--sort=contended"},
    {"profctl export --format spee\t-o run.p\t", "profctl|export|--format|speedscope|-o|run.profd"},
    {"profctl tree --format mark\t", "profctl|tree|--format|markdown"},
    {"profctl top --sort tot\t--pane fr\t", "profctl|top|--sort|total|--pane|frames"},
    {"profctl vie\t--no-o\t--db run.p\t", "profctl|view|--no-open|--db|run.profd"},
    {"profctl tail --format j\t", "profctl|tail|--format|json"},
    {"profctl messages --severity w\t", "profctl|messages|--severity|warning"},
    {"profctl diff ru\ttw\t", "profctl|diff|run.profd|two words"},
    {"profctl compar\t--warmup 2 ru\ttw\t", "profctl|compare|--warmup|2|run.profd|two words"},
    {"profctl query --db run.profd --zone ph\t", "profctl|query|--db|run.profd|--zone|physics, 2"},
    {"profctl tree --db run.profd --zone ns::s\t", "profctl|tree|--db|run.profd|--zone|ns::step"},
    {"profctl tree --db run.profd --zone x\t", "profctl|tree|--db|run.profd|--zone|x$(touch ran)"},
    {"profctl record --func\t-- odd-na\t", "profctl|record|--functions|--|odd-names"},
    {"profctl record -o x odd-na\t", "profctl|record|-o|x|odd-names"},
    {"profctl record -o x -- ls --almost\t", "profctl|record|-o|x|--|ls|--almost-all"},
    {"profd --exit\t--dir tre\t", "profd|--exit-when-idle|--dir|tree"},
};

static void assert_completes(const char *shell, const char *setup) {
    install_tree();
    run_ok("touch 'two words' && profctl record -o run.profd -- odd-names 'physics, 2' ns::step"
           " 'x$(touch ran)'");
    g_autoptr(GString) keys = g_string_new(NULL);
    g_autoptr(GString) expected = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(completions); i++) {
        g_string_append_printf(keys, "%s\001show \n", completions[i][0]);
        g_string_append_printf(expected, "%s\n", completions[i][1]);
    }
    cr_assert(g_file_set_contents("keys", text("%sexit\n", keys->str), -1, NULL));
    cr_assert(g_file_set_contents(
        ".zshrc", text("%s\nshow() { local IFS='|'; echo \"$*\" >>shown; }\n", setup), -1, NULL));
    run_ok("HOME=$PWD ZDOTDIR=$PWD TERM=xterm script -qec '%s' /dev/null <keys", shell);
    cr_assert_str_eq(text("%s\n", run_ok("sed 's|/$||' shown")), expected->str);
    run_ok("test ! -e ran");
}

Test(installed, bash_completes_commands_flags_values_files_and_zones) {
    if (access("/usr/share/bash-completion/bash_completion", R_OK) != 0)
        cr_skip_test("bash-completion is missing; ./dev oracles installs it");
    assert_completes("bash --rcfile .zshrc -i", "export XDG_DATA_DIRS=$PREFIX/share:/usr/share\n"
                                                ". /usr/share/bash-completion/bash_completion");
}

Test(installed, zsh_completes_commands_flags_values_files_and_zones) {
    need("zsh");
    assert_completes("zsh -d -i", "fpath=($PREFIX/share/zsh/site-functions $fpath); bindkey -e\n"
                                  "autoload compinit; compinit -u -D");
}

Test(installed, every_choice_that_completion_offers_is_taken) {
    need_plain_build();
    run_ok("profctl record -o run.profd -- ten-rounds");
    const char *choices =
        run_ok("sed -n \"s/^ *\\['\\([a-z]* --\\(sort\\|by\\)\\)'\\]='\\(.*\\)'/\\1 \\3/p\""
               " $BUILD/docs/man/profctl | tee choices");
    assert_contains(choices, "tree --sort total self count");
    cr_assert_str_empty(
        run_ok("while read -r command flag values; do for value in $values; do"
               "  profctl $command --help | grep -q '^  --format.* csv' || continue;"
               "  profctl $command --db run.profd $flag $value 2>&1 >/dev/null </dev/null | grep "
               "'takes one of';"
               " done; done <choices; true"));
}
