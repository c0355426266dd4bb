/* steady THREADS ROUNDS [PAUSE_US [NOISE_BYTES]]: each thread makes rounds of nested zones, inside
 * one zone that lasts as long as it does. With 0 ROUNDS they go on until SIGTERM. It makes the file
 * started-PID after its first zone, and at the end prints how many rounds there were. A round is
 * one "round" and three "step" zones, and a message of NOISE_BYTES that do not compress. If
 * STEADY_UID is set, it becomes that user once it has joined. */
#include <profd/profd.h>

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_THREADS = 16, ROUNDS_BETWEEN_PAUSES = 100, MOST_NOISE = 8000 };

static long rounds_each, pause_us, noise_bytes;
static atomic_long rounds_done;
static atomic_bool stopping;

static void on_terminate(int number) {
    (void)number;
    stopping = true;
}

static void step(int depth) {
    PROFD_ZONE("step");
    if (depth > 1)
        step(depth - 1);
}

static void make_noise(uint64_t *state) {
    char noise[MOST_NOISE];
    for (long i = 0; i < noise_bytes; i++) {
        *state = *state * UINT64_C(6364136223846793005) + 1;
        noise[i] = (char)('0' + (*state >> 58));
    }
    profd_message(PROFD_HERE(), PROFD_INFO, 0, noise, (size_t)noise_bytes);
}

static void say_started(void) {
    char name[32];
    snprintf(name, sizeof(name), "started-%d", getpid());
    close(open(name, O_CREAT | O_WRONLY, 0644));
}

static void *work(void *unused) {
    PROFD_ZONE("life");
    const char *uid = getenv("STEADY_UID");
    if (uid && setuid((uid_t)strtol(uid, NULL, 10)) != 0)
        abort();
    say_started();
    long done = 0;
    for (uint64_t state = 1; rounds_each ? done < rounds_each : !stopping; done++) {
        PROFD_ZONE("round");
        step(2);
        step(1);
        if (noise_bytes)
            make_noise(&state);
        if (pause_us && done % ROUNDS_BETWEEN_PAUSES == 0)
            usleep((useconds_t)pause_us);
    }
    rounds_done += done;
    return unused;
}

int main(int argc, char **argv) {
    long numbers[4] = {0};
    for (int i = 1; i < argc && i <= 4; i++)
        numbers[i - 1] = strtol(argv[i], NULL, 10);
    rounds_each = numbers[1];
    pause_us = numbers[2];
    noise_bytes = numbers[3];
    if (numbers[0] < 1 || numbers[0] > MOST_THREADS || noise_bytes > MOST_NOISE)
        return 2;
    signal(SIGTERM, on_terminate);
    pthread_t threads[MOST_THREADS];
    for (long i = 0; i < numbers[0]; i++)
        pthread_create(&threads[i], NULL, work, NULL);
    for (long i = 0; i < numbers[0]; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", (long)rounds_done);
}
