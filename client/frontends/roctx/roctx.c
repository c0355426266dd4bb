/* Both of AMD's roctx libraries. Each has the calls of both, so either can be preloaded. */
#include "intern.h"
#include "range_stack.h"
#include "thread_names.h"

#include <rocprofiler-sdk-roctx/roctx.h>
#include <roctracer/roctx.h>
#include <unistd.h>

/* A pause or a resume, as its sequence number times 2, plus 1 for a pause. There is one order for
 * all threads, and one for each thread. A thread obeys the later of the two. */
typedef _Atomic uint64_t order;

static struct intern_table thread_orders = {sizeof(order)};
static order order_for_all;
static _Atomic uint64_t n_orders, n_stored;

static profd_site range_site = {.size = sizeof(profd_site), .name = "(unnamed)"};
static profd_site mark_site = {.size = sizeof(profd_site), .name = "mark"};

static int give_order(roctx_thread_id_t thread, bool pause) {
    order *target = thread ? intern_add(&thread_orders, &(struct intern_key){.numbers = {thread}})
                           : &order_for_all;
    if (!target)
        return -1;
    atomic_store(target, (atomic_fetch_add(&n_orders, 1) + 1) * 2 + pause);
    atomic_fetch_add(&n_stored, 1);
    return 0;
}

static bool is_wanted(void) {
    static _Thread_local uint64_t n_seen;
    static _Thread_local bool is_paused;
    thread_names_collect();
    uint64_t stored = atomic_load(&n_stored);
    if (stored != n_seen) {
        order *own = intern_find(&thread_orders, &(struct intern_key){.numbers = {gettid()}});
        uint64_t for_all = atomic_load(&order_for_all), for_one = own ? atomic_load(own) : 0;
        is_paused = (for_one > for_all ? for_one : for_all) % 2;
        n_seen = stored;
    }
    return !is_paused;
}

void roctxMarkA(const char *message) {
    if (is_wanted())
        profd_message(&mark_site, PROFD_INFO, 0, message ? message : range_site.name, PROFD_TO_NUL);
}

int roctxRangePushA(const char *message) {
    return thread_ranges_push(
        0, is_wanted() ? profd_zone_begin_named(&range_site, message, PROFD_TO_NUL) : 0);
}

int roctxRangePop(void) {
    return thread_ranges_pop(0);
}

roctx_range_id_t roctxRangeStartA(const char *message) {
    return is_wanted() ? profd_span_begin(&range_site, message, PROFD_TO_NUL) : 0;
}

void roctxRangeStop(roctx_range_id_t range) {
    profd_span_end(range);
}

int roctxProfilerPause(roctx_thread_id_t thread) {
    return give_order(thread, true);
}

int roctxProfilerResume(roctx_thread_id_t thread) {
    return give_order(thread, false);
}

int roctxGetThreadId(roctx_thread_id_t *thread) {
    if (!thread)
        return -1;
    *thread = (roctx_thread_id_t)gettid();
    return 0;
}

int roctxNameOsThread(const char *name) {
    thread_names_give((uint32_t)gettid(), name);
    return 0;
}

int roctxNameHsaAgent(const char *name, const struct hsa_agent_s *agent) {
    (void)name, (void)agent;
    return 0;
}

int roctxNameHipDevice(const char *name, int device) {
    (void)name, (void)device;
    return 0;
}

int roctxNameHipStream(const char *name, const struct ihipStream_t *stream) {
    (void)name, (void)stream;
    return 0;
}

uint32_t roctx_version_major(void) {
    return 4;
}

uint32_t roctx_version_minor(void) {
    return 1;
}

/* AMD's tracer attaches through this, and is never called back. */
PROFD_API void roctxRegisterTracerCallback(const void *callback);

void roctxRegisterTracerCallback(const void *callback) {
    (void)callback;
}
