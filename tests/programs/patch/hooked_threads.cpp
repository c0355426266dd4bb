// Built with -finstrument-functions: hundreds of inlined functions, and exceptions, on 6 threads.
#include <algorithm>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

static long median_count(const std::map<std::string, int> &counts) {
    std::vector<int> values;
    values.reserve(counts.size());
    for (const auto &entry : counts)
        values.push_back(entry.second + entry.first.back());
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

static long job() {
    std::map<std::string, int> counts;
    long sum = 0;
    for (int i = 1; i <= 6000; i++) {
        try {
            counts[std::to_string(i * 7919 % 3001)]++;
            if (i % 997 == 0)
                throw std::runtime_error("rare");
        } catch (const std::exception &) {
            sum++;
        }
        if (i % 3000 == 0)
            sum += median_count(counts);
    }
    return sum;
}

int main() {
    long results[6];
    std::vector<std::thread> threads;
    for (long &result : results)
        threads.emplace_back([&result] { result = job(); });
    for (std::thread &thread : threads)
        thread.join();
    std::printf("%ld\n", results[0] + results[5]);
}
