#include "collect/quota.h"

#include "base/map.h"
#include "collect/producer.h"

enum resource { RINGS, MODULES, BYTES, WINDOW_BYTES, RESOURCES };

struct quota_usage {
    uint64_t sums[RESOURCES], most[RESOURCES];
    struct producer *greediest[RESOURCES];
};

static void charge(struct quota_usage *usage, struct producer *producer) {
    const uint64_t used[RESOURCES] = {
        producer->ring_reader->rings->len, g_hash_table_size(producer->modules),
        producer_bytes(producer),
        producer->closes_window ? 0 : builder_memory(producer->builder).window};
    for (int resource = 0; resource < RESOURCES; resource++) {
        usage->sums[resource] += used[resource];
        if (used[resource] > usage->most[resource])
            usage->greediest[resource] = producer;
        usage->most[resource] = MAX(usage->most[resource], used[resource]);
    }
}

/* Returns whether it had to act. */
static bool enforce(const struct quota_usage *usage) {
    static const struct {
        uint64_t limit;
        const char *what;
    } quotas[] = {{QUOTA_RINGS, "threads"},
                  {QUOTA_MODULES, "modules"},
                  {QUOTA_BYTES, "bytes of open zones and names in the daemon"}};
    for (size_t resource = 0; resource < G_N_ELEMENTS(quotas); resource++) {
        if (usage->sums[resource] <= quotas[resource].limit)
            continue;
        g_autofree char *reason =
            g_strdup_printf("its user's processes have more than %llu %s",
                            (unsigned long long)quotas[resource].limit, quotas[resource].what);
        producer_cut_off(usage->greediest[resource], reason);
        return true;
    }
    if (usage->sums[WINDOW_BYTES] <= QUOTA_WINDOW_BYTES)
        return false;
    struct producer *largest = usage->greediest[WINDOW_BYTES];
    largest->closes_window = largest->wants_commit = largest->has_news = true;
    return true;
}

void quota_enforce(GPtrArray *producers) {
    for (bool acted = true; acted;) {
        g_autoptr(GHashTable) by_uid = map_new(g_free);
        POINTERS_FOR_EACH(struct producer, producer, producers)
            if (!producer->broken && !producer->is_finished)
                charge(map_ensure(by_uid, producer->uid, sizeof(struct quota_usage)), producer);
        acted = false;
        MAP_FOR_EACH(const struct quota_usage, usage, by_uid)
            acted |= enforce(usage);
    }
}
