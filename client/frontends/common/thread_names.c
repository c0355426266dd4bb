#include "thread_names.h"

#include "intern.h"

#include <profd/profd.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

struct pending_name {
    const char *_Atomic name;
};

static struct intern_table pending_names = {sizeof(struct pending_name)};
static _Atomic uint64_t n_given;
static _Thread_local uint64_t n_seen;

static void collect_for(uint32_t id) {
    struct pending_name *pending =
        intern_find(&pending_names, &(struct intern_key){.numbers = {id}});
    const char *name = pending ? atomic_exchange(&pending->name, NULL) : NULL;
    if (name)
        profd_thread_name(name);
}

void thread_names_collect(void) {
    /* Acquire pairs with the count's increment, which follows the store of the name. */
    uint64_t given = atomic_load_explicit(&n_given, memory_order_acquire);
    if (given == n_seen)
        return;
    n_seen = given;
    collect_for((uint32_t)gettid());
    collect_for((uint32_t)pthread_self());
}

void thread_names_give(uint32_t id, const char *name) {
    if (!name)
        return;
    if (id == (uint32_t)gettid() || id == (uint32_t)pthread_self()) {
        /* Apply any pending name first, so that it cannot replace this one later. */
        thread_names_collect();
        profd_thread_name(name);
        return;
    }
    struct pending_name *pending =
        intern_add(&pending_names, &(struct intern_key){.numbers = {id}});
    if (pending) {
        atomic_store(&pending->name, intern_text(name, strlen(name)));
        atomic_fetch_add(&n_given, 1);
    }
}
