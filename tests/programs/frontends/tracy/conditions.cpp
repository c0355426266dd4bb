/* Marks its holds, and waits on each kind of C++ condition variable until another thread has had
 * the mutex. */
#include <tracy/Tracy.hpp>

#include <condition_variable>
#include <mutex>
#include <thread>

static TracyLockableN(std::mutex, wrapped, "wrapped");
static std::mutex plain;

template <typename Condition, typename Mutex> static void wait_for_a_turn(Mutex &mutex) {
    Condition condition;
    bool is_ready = false;
    std::unique_lock<Mutex> held(mutex);
    condition.wait_for(held, std::chrono::microseconds(1));
    std::thread other([&] {
        std::lock_guard<Mutex> turn(mutex);
        is_ready = true;
        condition.notify_one();
    });
    condition.wait(held, [&] { return is_ready; });
    held.unlock();
    other.join();
}

static void marked() {
    std::lock_guard<LockableBase(std::mutex)> held(wrapped);
    LockMark(wrapped);
}

int main() {
    wait_for_a_turn<std::condition_variable>(plain);
    wait_for_a_turn<std::condition_variable_any>(wrapped);
    marked();
    marked();
    wrapped.lock();
    LockMark(wrapped);
}
