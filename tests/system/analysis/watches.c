/* A watch pairs frames without having seen the whole run. */
#include "harness.h"

#include <signal.h>

SYSTEM_SUITE(frame_watches);

#define START(thread) #thread " frame 1 draw 0\n"
#define FINISH(thread) #thread " frame 2 draw 0\n"
#define WATCH "profctl watch --frames --zone draw --over 1ns --every 1ns"

static void start_program(const char *environment) {
    run_ok("mkfifo script");
    start("%s scripted <>script >synced", environment);
}

/* Returns once the program has taken the steps. */
static void play(const char *steps, int times) {
    run_ok(": >synced; { for i in $(seq %d); do printf '%s'; done; echo 0 sync 0 - 0; } >script",
           times, steps);
    wait_until("test -s synced");
}

/* Has each step stored before the next, since a watch takes events in the order of storing. */
static void play_slowly(const char *steps) {
    g_auto(GStrv) lines = g_strsplit(steps, "\n", -1);
    for (char **line = lines; **line; line++) {
        play(text("%s\n", *line), 1);
        run_ok("profctl runs");
    }
}

static const char *times_of(const char *question, const char *rows) {
    return run_ok("profctl %s --format json | jq -c '.rows | map([.start_ns, .duration_ns]) |"
                  " sort | %s'",
                  question, rows);
}

Test(frame_watches, one_set_in_mid_run_pairs_overlapping_frames_as_the_question_does) {
    start_daemon();
    start_program("");
    play_slowly(START(0) START(1));
    run_ok(WATCH);
    /* Thread 0 ends its own frame. Thread 3 has none, so it ends the oldest, which is 1's. */
    play_slowly(START(2) FINISH(0) START(0) FINISH(3) FINISH(0) FINISH(2));
    wait_until("profctl misses | grep '4 of 4 frames'");
    cr_assert_str_eq(times_of("misses", "."), times_of("frames --by frame", "."));
}

Test(frame_watches, a_frame_whose_finish_was_lost_is_not_ended_by_a_later_finish) {
    pid_t daemon = start_daemon();
    run_ok(WATCH);
    start_program("PROFD_MEMORY=256K");
    play_slowly(START(0) "1 message 0 - 0\n2 message 0 - 0\n");
    kill(daemon, SIGSTOP);
    play("0 frame 0 filler 0\n", 15000);
    play(FINISH(0), 1);
    kill(daemon, SIGCONT);
    run_ok("profctl runs");
    play_slowly("0 message 0 - 0\n" START(1) FINISH(2));
    wait_until("profctl misses | grep '1 of 1 frame'");
    const char *starts = "profctl sql --format json \"SELECT time_ns FROM frames"
                         " WHERE name = 'draw'\" | jq '.rows[1].time_ns'";
    cr_assert_gt(integer(ask("frames"), "lost"), 0);
    cr_assert_str_eq(times_of("misses", ".[0][0]"), run_ok("%s", starts));
}
