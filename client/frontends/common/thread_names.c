#include "thread_names.h"

#include "intern.h"

#include <profd/profd.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

struct gift {
    const char *_Atomic name;
};

static struct intern_table gifts = {sizeof(struct gift)};
static _Atomic uint64_t n_given;
static _Thread_local uint64_t n_seen;

static void collect_for(uint32_t id) {
    struct gift *gift = intern_find(&gifts, &(struct intern_key){.numbers = {id}});
    const char *name = gift ? atomic_exchange(&gift->name, NULL) : NULL;
    if (name)
        profd_thread_name(name);
}

void thread_names_collect(void) {
    /* Acquire pairs with the count's increment, which follows the gift. */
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
        /* An earlier gift must not replace this name later. */
        thread_names_collect();
        profd_thread_name(name);
        return;
    }
    struct gift *gift = intern_add(&gifts, &(struct intern_key){.numbers = {id}});
    if (gift) {
        atomic_store(&gift->name, intern_text(name, strlen(name)));
        atomic_fetch_add(&n_given, 1);
    }
}
