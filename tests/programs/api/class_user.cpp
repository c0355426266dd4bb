/* The classes of profd.hpp, used so that the order of their events is known. */
#include "check.h"

#include <profd/profd.hpp>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <shared_mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

using namespace std::chrono_literals;

static __attribute__((noinline)) void scopes() {
    profd::scoped_zone outer{PROFD_BEGIN("outer")};
    outer.text(std::string("string")).value(size_t{7}).color(0x010203).stack(1);
    profd::scoped_zone early{PROFD_BEGIN("early")};
    profd::scoped_zone(std::move(early)).text(std::string_view("view, cut", 4));
    {
        profd::scoped_pause paused{PROFD_HERE()};
        std::this_thread::sleep_for(20ms);
    }
    profd::scoped_span job{PROFD_SPAN_BEGIN("job")};
    std::thread([taken = std::move(job)]() mutable {
        profd_thread_name("taker");
        taken.text(std::string("text")).value(3);
        PROFD_ATTR(taken.handle(), "bool", 1 < 2);
        PROFD_ATTR(taken.handle(), "string", std::string("string"));
        PROFD_ATTR(taken.handle(), "view", std::string_view("view, cut", 4));
        PROFD_ATTR(taken.handle(), "empty", std::string_view());
        taken.end();
    }).join();
}

static void contended() {
    static profd::lockable<std::shared_timed_mutex> table{PROFD_LOCK_SITE("table")};
    std::atomic<pid_t> tid{0};
    std::unique_lock writing(table);
    std::thread reader([&] {
        CHECK(!table.try_lock());
        CHECK(!table.try_lock_for(1ms));
        CHECK(!table.try_lock_shared_until(std::chrono::steady_clock::now()));
        tid = gettid();
        std::shared_lock reading(table);
    });
    while (!tid)
        usleep(200);
    await_sleep(tid);
    writing.unlock();
    reader.join();
}

static void turns() {
    enum { PLAYERS = 4, TURNS = 1000 };
    profd::lockable<std::mutex> mutex{PROFD_LOCK_SITE("turn")};
    std::condition_variable_any changed;
    int turn = 0;
    std::vector<std::thread> players(PLAYERS);
    for (int me = 0; me < PLAYERS; me++)
        players[me] = std::thread([&, me] {
            for (int round = 0; round < TURNS / PLAYERS; round++) {
                std::unique_lock held(mutex);
                changed.wait(held, [&] { return turn % PLAYERS == me; });
                turn++;
                changed.notify_all();
            }
        });
    for (std::thread &player : players)
        player.join();
    CHECK(turn == TURNS);
}

struct throwing_mutex {
    bool try_lock() {
        return false;
    }
    void lock() {
        throw std::runtime_error("refused");
    }
};

static void throws() {
    profd::lockable<throwing_mutex> mutex;
    try {
        mutex.lock();
    } catch (const std::runtime_error &error) {
        puts(error.what());
    }
}

int main(int argc, char **argv) {
    static const scenario scenarios[] = {
        {"scopes", scopes}, {"contended", contended}, {"turns", turns}, {"throws", throws}, {},
    };
    return run_scenario(scenarios, argc, argv);
}
