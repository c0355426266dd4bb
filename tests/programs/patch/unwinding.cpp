// Exceptions, and the ends of threads, which must run every destructor on their way.
#include "scenes.h"

#include <csignal>
#include <ctime>
#include <pthread.h>
#include <stdexcept>
#include <unistd.h>

struct Noisy {
    const char *name;
    ~Noisy() {
        printf("~%s\n", name);
    }
};

namespace parser {
KEPT void parse(int number) {
    WORK();
    if (number % 2)
        throw std::runtime_error("odd");
}

KEPT void handle(int number) {
    Noisy noisy{"handle"};
    parse(number);
}
} // namespace parser

KEPT static void rethrow(int number) {
    try {
        parser::handle(number);
    } catch (...) {
        throw;
    }
}

KEPT static void idle() {
    usleep(1000);
    WORK();
}

KEPT static void exceptions() {
    for (int i = 0; i < 20; i++) {
        try {
            rethrow(i);
        } catch (const std::exception &error) {
            printf("%d is %s\n", i, error.what());
        }
        idle();
    }
    WORK();
}

KEPT static void descend(int depth) {
    if (depth == 0)
        throw depth;
    if (depth > 0)
        descend(depth - 1);
    WORK();
}

// The calls alone would be well within the budget, but unwinding their stubs would not.
KEPT static void many_exceptions() {
    int caught = 0;
    for (int i = 0; i < 1000; i++) {
        for (clock_t start = clock(); clock() - start < 40 * CLOCKS_PER_SEC / 1000000;)
            continue;
        try {
            descend(19);
        } catch (int) {
            caught++;
        }
    }
    printf("%d\n", caught);
}

static pthread_barrier_t barrier;

KEPT static void end_thread(bool waits) {
    Noisy noisy{"inner"};
    pthread_barrier_wait(&barrier);
    if (waits)
        pause();
    pthread_exit(&barrier);
}

KEPT static void *run_thread(void *waits) {
    Noisy noisy{"outer"};
    end_thread(waits != nullptr);
    return nullptr;
}

KEPT static void thread_ends() {
    pthread_barrier_init(&barrier, nullptr, 2);
    for (int i = 0; i < 4; i++) {
        pthread_t thread;
        void *result;
        pthread_create(&thread, nullptr, run_thread, i % 2 ? &barrier : nullptr);
        pthread_barrier_wait(&barrier);
        if (i % 2)
            pthread_cancel(thread);
        pthread_join(thread, &result);
        printf("%d %d\n", result == PTHREAD_CANCELED, result == &barrier);
    }
}

KEPT static int load(const volatile int *pointer) {
    return *pointer * 1000 + 1000;
}

KEPT static void throw_fault(int) {
    throw 7;
}

// For gcc's -fnon-call-exceptions.
KEPT static void faults() {
    struct sigaction action = {};
    action.sa_handler = throw_fault;
    action.sa_flags = SA_NODEFER;
    sigaction(SIGSEGV, &action, nullptr);
    try {
        printf("%d\n", load(nullptr));
    } catch (int number) {
        printf("caught %d\n", number);
    }
}

int main(int argc, char **argv) {
    static const scene scenes[] = {{"exceptions", exceptions},
                                   {"thread_ends", thread_ends},
                                   {"faults", faults},
                                   {"many_exceptions", many_exceptions},
                                   {}};
    return argc < 2 || scenes_run(scenes, argv[1]);
}
