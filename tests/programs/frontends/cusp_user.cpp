// Its argument picks what it does. It prints what its own clock allows each figure to be.
#include "check.h"

#include <chrono>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#ifdef __CUDACC__
static int cudaDeviceSynchronize() {
    return puts("synchronised");
}
#endif

#include <cusp/detail/profiler.inl>

namespace profiler = cusp::detail::profiler;

static double now_ms() {
    auto now = std::chrono::steady_clock::now().time_since_epoch();
    return std::chrono::duration<double, std::milli>(now).count();
}

static double nap_ms() {
    double start = now_ms();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return now_ms() - start;
}

static void once(const char *name) {
    profiler::enter(name);
    profiler::exit();
}

static void tree() {
    profiler::detect("solver --fast");
    profiler::enter("void solve(Matrix&)");
    for (int i = 0; i < 3; i++) {
        profiler::enter("void multiply(int)");
        once("dot");
        profiler::exit();
    }
    std::thread([] { once("dot"); }).join();
    profiler::dump();
    profiler::exit();
}

static void pausing() {
    double start = now_ms();
    profiler::enter("outer");
    profiler::enter("inner");
    double running = nap_ms();
    profiler::pause();
    double paused = nap_ms();
    profiler::enter("meanwhile");
    double meanwhile = nap_ms();
    profiler::exit();
    profiler::unpause();
    profiler::exit();
    profiler::exit();
    printf("%f %f %f\n", running, now_ms() - start - paused - meanwhile, meanwhile);
    profiler::dump();
}

static void resetting() {
    profiler::enter("open");
    profiler::enter("before");
    once("deep");
    profiler::exit();
    profiler::reset();
    once("after");
    profiler::dump();
    profiler::exit();
}

static void crowd() {
    profiler::exit();
    for (int i = 0; i < 60; i++)
        once(("function " + std::to_string(i)).c_str());
    for (int i = 0; i < 300; i++)
        std::thread([] { profiler::enter("left open"); }).join();
    for (int i = 0; i < 1100; i++)
        profiler::enter("deep");
    for (int i = 0; i < 1100; i++)
        profiler::exit();
    profiler::enter("slow");
    nap_ms();
    profiler::exit();
    profiler::dump();
}

static void forking() {
    std::thread([] { once("parent's"); }).join();
    pid_t child = fork();
    if (child == 0) {
        once("child's");
        profiler::dump();
        _exit(0);
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    RUN_IF_NAMED(argv[1], tree);
    RUN_IF_NAMED(argv[1], pausing);
    RUN_IF_NAMED(argv[1], resetting);
    RUN_IF_NAMED(argv[1], crowd);
    RUN_IF_NAMED(argv[1], forking);
    return 2;
}
