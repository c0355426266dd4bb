/* Four threads of nested sleeps. A sleep may overrun by any amount, so each zone is bracketed by
 * the program's own clock: it prints the least and the most that each can have lasted. */
#include <profd/profd.h>

#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum { THREADS = 4, ROUNDS = 25 };

static long long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static long long sleep_us(long microseconds) {
    long long start = now();
    nanosleep(&(struct timespec){.tv_nsec = microseconds * 1000}, NULL);
    return now() - start;
}

struct bracket {
    long long least, most;
};

static struct bracket inner(int round) {
    long long before = now(), slept;
    {
        PROFD_ZONE("inner");
        slept = sleep_us(1000 + 200 * round);
    }
    return (struct bracket){slept, now() - before};
}

static void *work(void *name) {
    profd_thread_name(name);
    for (int round = 0; round < ROUNDS; round++) {
        long long before = now();
        profd_zone outer = PROFD_BEGIN("outer");
        long long own = sleep_us(2000);
        struct bracket first = inner(round), second = inner(round);
        PROFD_END(outer);
        long long whole = now() - before;
        printf("inner %lld %lld\ninner %lld %lld\nouter %lld %lld\nself %lld %lld\n", first.least,
               first.most, second.least, second.most, own + first.least + second.least, whole, own,
               whole - first.least - second.least);
    }
    return NULL;
}

int main(void) {
    static char names[THREADS][16] = {"sleeper-0", "sleeper-1", "sleeper-2", "sleeper-3"};
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, names[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}
