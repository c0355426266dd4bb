#include "common.h"

SAMPLING_SUITE(symbols);

Test(symbols, libraries_that_follow_each_other_at_one_address_keep_their_names) {
    run_ok(RECORD "-- burner " PLUGINS "first.so " PLUGINS "second.so");
    yajl_val answer = ASK("samples");
    assert_burnt(answer, "first_plugin", 40);
    assert_burnt(answer, "second_plugin", 40);
    assert_contains(string(row_named(answer, "second_plugin"), "module"), "second.so");
}

Test(symbols, a_stripped_function_shows_as_its_module_and_offset) {
    run_ok("strip -o bare $(which burner) && " RECORD "-- ./bare calls");
    const char *offset = run_ok("nm $(which burner) | sed -n 's/^0*\\(.*\\) t heavy$/\\1/p'");
    assert_burnt(ASK("samples"), text("bare+0x%s", offset), 90);
}

Test(symbols, a_separate_debug_file_is_used_if_it_is_the_right_one) {
    run_ok("mkdir .debug && objcopy --only-keep-debug $(which burner) .debug/bare.debug &&"
           " objcopy -S --add-gnu-debuglink=.debug/bare.debug $(which burner) bare &&"
           " objcopy --only-keep-debug $(which burner-no-fp) bare.debug");
    run_ok(RECORD "-- ./bare calls && rm -r bare .debug");
    assert_contains(usual_stack("heavy"), "burn (inlined) < heavy < middle < main < ");
}

Test(symbols, a_program_that_was_replaced_on_disk_is_named_as_it_runs) {
    pid_t program = start("sh -c 'cp $(which burner) mine && exec ./mine @go calls' >out");
    wait_until("grep -q awaiting out");
    start_daemon();
    run_ok("rm mine && cp $(which town) mine && profctl sample --start %d && touch go", program);
    finish(program, 0);
    assert_burnt(ask("samples"), "heavy", 90);
}

Test(symbols, damaged_debug_information_harms_nothing) {
    run_ok("/usr/bin/python3 - $(which burner) <<'END'\n"
           "import random, struct, sys\n"
           "data = bytearray(open(sys.argv[1], 'rb').read())\n"
           "dice = random.Random(7)\n"
           "loaded = max(sum(struct.unpack_from('<8xQ16xQ', data, 64 + 56 * i))\n"
           "             for i in range(data[56]))\n"
           "for _ in range(400):\n"
           "    data[dice.randrange(loaded, len(data))] = dice.randrange(256)\n"
           "open('hurt', 'wb').write(data)\n"
           "END");
    run_ok("chmod +x hurt && " RECORD "-- sh -c './hurt calls; burner signal'");
    assert_burnt(ASK("samples --by process"), "hurt", 120);
    assert_burnt(ASK("samples"), "in_handler", 40);
}
