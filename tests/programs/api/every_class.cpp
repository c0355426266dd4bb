/* Every member of profd.hpp, and the macros in the places that only C++ has. The standard names are
 * in scope before the header is read. It prints how many of the counted arguments were evaluated.
 */
#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <string>
#if __cplusplus >= 201703L
#include <shared_mutex>
#include <string_view>
#endif

using namespace std;

#include <profd/profd.hpp>

namespace {

int evaluated;

string counted_name(int number) {
    evaluated++;
    return "a temporary that is too long to be inline " + to_string(number);
}

profd::lockable<mutex> global{PROFD_LOCK_SITE("global")};

#ifdef PROFD_DISABLE
static_assert(sizeof(global) == sizeof(mutex), "the wrapper compiles away");
#endif

struct widget {
    profd::scoped_span life{};
    profd::lockable<recursive_timed_mutex> member{PROFD_LOCK_SITE("member")};

    widget() : life(PROFD_SPAN_BEGIN("member initialiser")) {
        PROFD_ZONE("constructor");
    }
    ~widget() {
        PROFD_ZONE("destructor");
    }
};

template <typename Number> void generic(Number number, const char *name) {
    PROFD_ZONE("template");
    PROFD_ZONE(name);
    PROFD_PLOT("template plot", number);
}

void places() {
    widget made;
    generic(1, "instance 0");
    generic(2, "instance 1");
    generic(0.5, "instance 2");
    auto lambda = [](const char *name) {
        PROFD_ZONE("lambda");
        PROFD_ZONE(name);
    };
    lambda("argument 0");
    lambda("argument 1");
    atomic<unsigned> count{3};
    PROFD_PLOT("atomic", count);
    PROFD_PLOT("bool", count > 0);
    for (int i = 0; i < 2; i++) {
        PROFD_ZONE(counted_name(i).c_str());
    }
    try {
        PROFD_ZONE("thrown through");
        throw 1;
    } catch (int) {
        PROFD_ZONE("caught");
    }
}

void scopes() {
    profd::scoped_zone zone{PROFD_BEGIN("scoped")};
    zone.text("text").text("sized", 2).text(string("string")).value(sizeof(zone)).color(1).stack();
    PROFD_VALUE(zone.handle(), 1);
    profd::scoped_zone moved(std::move(zone));
    moved.end();
    profd::scoped_span job{PROFD_SPAN_BEGIN("first job")};
    job = profd::scoped_span(PROFD_SPAN_BEGIN("second job"));
    job.text("text").text(string("string")).value(1);
    atomic<int> count{1};
    PROFD_ATTR(job.handle(), "atomic", count);
    PROFD_ATTR(job.handle(), "bool", true);
    PROFD_ATTR(job.handle(), string("key").c_str(), string("string"));
    if (job.handle())
        PROFD_SPAN_END(job.release());
    profd::scoped_pause paused{PROFD_HERE()};
}

void locks() {
    widget made;
    profd::lockable<timed_mutex> unnamed;
    condition_variable_any condition;
    {
        lock_guard<decltype(global)> guard(global);
        lock_guard<decltype(made.member)> other(made.member);
    }
    unique_lock<decltype(unnamed)> held(unnamed, chrono::seconds(1));
    condition.wait_for(held, chrono::seconds(0));
    held.unlock();
    if (held.try_lock_until(chrono::steady_clock::now()))
        held.unlock();
    lock_guard<timed_mutex> unrecorded(unnamed.native());
#if __cplusplus >= 201703L
    profd::lockable<shared_timed_mutex> table{PROFD_LOCK_SITE("table"), "run-time name"};
    scoped_lock both(global, made.member);
    { shared_lock reading(table); }
    { shared_lock reading(table, try_to_lock); }
    { shared_lock reading(table, chrono::seconds(1)); }
    { shared_lock reading(table, chrono::steady_clock::now()); }
    profd::scoped_zone().text(string_view());
#endif
}

} // namespace

int main() {
    places();
    scopes();
    locks();
    printf("%d\n", evaluated);
}
