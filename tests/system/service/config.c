#include "common.h"

SYSTEM_SUITE(config);

#define OWN_FILE "config/profd/profd.conf"

static struct outcome check(const char *content) {
    write_file("profd.conf", content);
    return run("profd --check-config --config profd.conf");
}

Test(config, a_file_means_the_same_however_it_was_typed_or_saved) {
    const char *const spellings[] = {
        "[store]\nmax_size = 1536M\nmax_age = 7d\n",
        "\xef\xbb\xbf[store]\r\nmax_size=1.5 GB\r\nmax_age=168H",
        "# caf\xe9\r[store]\rmax_size: 1.5g\rmax_age: 1 week\r",
        "  [ Store ] ; here\n\tMax-Size\t=\t\"1.5 GiB\" # big\n\n    MAX_AGE = 7\u00a0days ;\n",
        text("#%0999d\n[store]\nmax_size = '1536 mb'\n[store]\nmax age = 7 D # a week\n", 0),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++) {
        struct outcome outcome = check(spellings[i]);
        cr_assert_eq(outcome.status, 0, "%s", outcome.err);
        assert_contains(outcome.out, ": max_size 1.50 GiB, max_age 7 d, 0 watches\n");
    }
    assert_contains(check("").out, "max_size 2.00 GiB, max_age none");
    assert_contains(check("[store]\nmax_size = None").out, "max_size none");
    assert_contains(check("[watch]\nzone=a\nover=1ms\n[watch]\nframes=\nover=1s").out, "2 watches");
}

Test(config, the_shipped_file_holds_the_defaults_and_examples_that_work) {
    assert_contains(run_ok("profd --check-config --config $SOURCE/systemd/profd.conf"),
                    "max_size 2.00 GiB, max_age none, 0 watches");
    assert_contains(run_ok("sed -E 's/^#([[a-z])/\\1/' $SOURCE/systemd/profd.conf >all.conf && "
                           "profd --check-config --config all.conf"),
                    "max_size 2.00 GiB, max_age none, 2 watches");
}

Test(config, a_mistake_is_named_with_its_line) {
    const char *const mistakes[][2] = {
        {"[store]\r\n\r\nmax_sise = 1G", "line 3: unknown key 'max_sise'; [store] has max_size, "},
        {"[store]\nmax_size = 1,5G", "line 2: max_size takes a size such as"},
        {"[store]\nmax_size =", "line 2: max_size takes a size such as"},
        {"[store]\nmax_size = 500", "line 2: max_size must be 4.00 MiB at least"},
        {"[store]\nmax_age = 7", "line 2: max_age takes a time with a unit"},
        {"[store]\nmax_age = 6M", "line 2: '6M' could be minutes or months"},
        {"[store]\nmax_age = 1d\n[store]\nmax_age = 2d",
         "line 4: max_age is set on line 2 already"},
        {"max_size = 1G", "line 1: max_size belongs under [store]"},
        {"[store]\nover = 1ms", "line 2: over belongs under [watch NAME]"},
        {"\n[stor]", "line 2: unknown section [stor]"},
        {"[store\nmax_size = 1G", "line 1: expected key = value or [section], not '[store'"},
        {"[store] max_size = 1G", "line 1: a key needs a line of its own"},
        {"[watch]\nzone = a\nover 1ms\n[store]", "line 3: expected key = value"},
        {"[watch a]\n[watch b]\nzone = b\nover = 1s",
         "line 1: a watch needs either zone or frames"},
        {"[watch]\nzone = a\nframes = b\nover = 1s", "line 1: a watch needs either zone or frames"},
        {"#\n[watch]\nzone = a", "line 2: a watch needs over"},
        {"[watch]\nzone = \xe9", "line 2: this is not UTF-8"},
        {"[store]\n\x1b[2J = 1", "line 2: unknown key '\\"},
        {text("[watch]\nzone = %0300d", 0), "line 2: a line may have 197 bytes at most"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(mistakes); i++) {
        struct outcome outcome = check(mistakes[i][0]);
        cr_assert_eq(outcome.status, 2, "%s", mistakes[i][0]);
        assert_contains(outcome.err, text("profd.conf, %s", mistakes[i][1]));
    }
    assert_contains(run("echo '[store]' | iconv -t UTF-16 >wide && profd --config wide").err,
                    "is not UTF-8 text");
    assert_contains(run("profd --config /dev/zero").err, "is larger than 1.00 MiB");
    assert_contains(run("profd --config .").err, "Is a directory");
    assert_contains(run("profd --config absent").err, "No such file");
    run_ok("test ! -e run && test ! -e state");
}

Test(config, sighup_reloads_and_a_bad_or_missing_file_keeps_the_old_settings) {
    pid_t daemon = start_daemon(), program = neighbour_start();
    assert_integer(ask("status"), "max_size_bytes", INT64_C(2) << 30);
    cr_assert(is_null(ask("status"), "config"));
    write_file(OWN_FILE, "[store]\nmax_size = 3G\nmax_age = 2h\n[watch]\nzone = x\nover = 1s\n");
    kill(daemon, SIGHUP);
    wait_until("grep -q reloaded daemon.log");

    const char *const spoilers[][2] = {
        {"printf '[store]\\nmax_size = 5M\\nmax_age = soon' >" OWN_FILE, "line 3: max_age"},
        {"rm " OWN_FILE, "No such file"}};
    for (size_t i = 0; i < G_N_ELEMENTS(spoilers); i++) {
        run_ok("%s && kill -HUP %d", spoilers[i][0], daemon);
        wait_until("grep -q 'kept the old settings.*%s' daemon.log", spoilers[i][1]);
        yajl_val status = ask("status");
        assert_integer(status, "max_size_bytes", INT64_C(3) << 30);
        assert_integer(status, "max_age_ns", 7200000000000);
        assert_integer(status, "watches", 1);
        assert_contains(string(status, "config_error"), spoilers[i][1]);
        assert_contains(run_ok("profctl doctor --format csv"), "warning,config_error");
    }
    write_file(OWN_FILE, "[store]\nmax_size = none\n");
    kill(daemon, SIGHUP);
    wait_until("test $(grep -c reloaded daemon.log) = 2");
    cr_assert(is_null(ask("status"), "max_size_bytes") && is_null(ask("status"), "config_error"));
    neighbour_check(program);
}

Test(config, the_private_daemon_of_a_file_reads_none_and_has_no_cap) {
    write_file(OWN_FILE, "nonsense\n");
    assert_contains(run("profd --db store.db").err, "profd.conf, line 1");
    const char *status = run_ok("profctl record -o file.profd -- profctl status --format json");
    assert_contains(status, "\"max_size_bytes\":null");
}
