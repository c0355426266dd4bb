/* The program checks each record and the counts itself; these check that it met every case. */
#include "checks.h"

SYSTEM_SUITE(ring);

static void assert_ring_holds(const char *command) {
    static const char *const clocks[] = {"counter", "monotonic"};
    for (size_t i = 0; i < G_N_ELEMENTS(clocks); i++) {
        const char *out = run_ok("%s %s", command, clocks[i]);
        cr_assert_gt(reported(out, "lost_unread"), 0);
        assert_equal(reported(out, "lost_waiting"), 0);
        cr_assert_gt(reported(out, "zones"), 100000);
        cr_assert_gt(reported(out, "late_ends"), 0);
        assert_between(reported(out, "rings"), 1, 4);
        cr_assert_geq(reported(out, "threads"), 13);
        assert_between(reported(out, "blocks_seen"), 24, 32);
        cr_assert_gt(reported(out, "blocks_reused"), 0);
        cr_assert_gt(reported(out, "blocks_stolen"), 0);
    }
}

Test(ring, every_record_is_sound_through_growth_stealing_drops_and_thread_reuse) {
    assert_ring_holds("zones-ring");
}

Test(ring, it_has_no_data_race) {
    if (run("command -v zones-ring-tsan").status != 0)
        cr_skip_test("it needs a compiler with -fsanitize=thread");
    assert_ring_holds(
        text("TSAN_OPTIONS=halt_on_error=1 %s zones-ring-tsan", with_fixed_addresses()));
}

Test(ring, it_holds_on_arm64) {
    skip_without_arm64();
    assert_ring_holds("qemu-aarch64 $BUILD/tests/programs/client/zones-ring-arm64");
}
