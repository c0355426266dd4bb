/* A threaded server: a recorded mutex, and a span that follows each request to its worker.
 *
 *     c++ -g -O2 -std=c++17 server.cpp $(pkg-config --cflags --libs profclient) -o server
 *     profctl record -- ./server
 *     profctl query; profctl locks */
#include <profd/profd.hpp>

#include <condition_variable>
#include <mutex>
#include <optional>
#include <queue>
#include <string>
#include <thread>
#include <vector>

struct request {
    std::string path;
    profd::scoped_span latency;
};

class request_queue {
  public:
    void push(request next) {
        std::lock_guard held(mutex_);
        requests_.push(std::move(next));
        PROFD_PLOT("queue depth", requests_.size());
        changed_.notify_one();
    }

    void close() {
        std::lock_guard held(mutex_);
        closed_ = true;
        changed_.notify_all();
    }

    std::optional<request> pop() {
        std::unique_lock held(mutex_);
        changed_.wait(held, [this] { return closed_ || !requests_.empty(); });
        if (requests_.empty())
            return std::nullopt;
        request next = std::move(requests_.front());
        requests_.pop();
        return next;
    }

  private:
    profd::lockable<std::mutex> mutex_{PROFD_LOCK_SITE("request queue")};
    std::condition_variable_any changed_;
    std::queue<request> requests_;
    bool closed_ = false;
};

static void serve(request_queue &queue) {
    profd_thread_name("worker");
    while (std::optional<request> next = queue.pop()) {
        profd::scoped_zone zone{PROFD_BEGIN("handle")};
        zone.text(next->path);
        std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
}

int main() {
    request_queue queue;
    std::vector<std::thread> workers(4);
    for (std::thread &worker : workers)
        worker = std::thread(serve, std::ref(queue));
    for (int id = 0; id < 200; id++) {
        PROFD_ZONE("accept");
        queue.push(
            {"/item/" + std::to_string(id), profd::scoped_span{PROFD_SPAN_BEGIN("request")}});
    }
    queue.close();
    for (std::thread &worker : workers)
        worker.join();
}
