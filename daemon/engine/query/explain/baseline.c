#include "query/explain/baseline.h"

enum fit { FIT_NONE, FIT_RUNNING, FIT_NEAR_START, FIT_START };

void baseline_clear(struct baseline *baseline) {
    histogram_clear(&baseline->durations);
}

int64_t wanted_time(const struct wanted *wanted, const struct process *process) {
    return time_bound_in_run(wanted->at, process->run);
}

static enum fit fit_of(const struct wanted *wanted, const struct instance *instance) {
    if (!instance->process || (wanted->has_number && instance->number != wanted->number) ||
        (wanted->process &&
         (instance->process->id != wanted->process || instance->track != wanted->track)))
        return FIT_NONE;
    if (!wanted->at.set)
        return FIT_START;
    int64_t time = wanted_time(wanted, instance->process);
    if (instance->start == time)
        return FIT_START;
    if (wanted->at.ns % 1000 == 0 && ABS(instance->start - time) <= WANTED_SLACK_NS)
        return FIT_NEAR_START;
    return instance->start < time && time <= instance->end ? FIT_RUNNING : FIT_NONE;
}

bool wanted_prefers(const struct wanted *wanted, const struct instance *instance,
                    const struct instance *rival) {
    enum fit own = fit_of(wanted, instance), other = fit_of(wanted, rival);
    return own != other ? own > other : own != FIT_NONE && instance->duration > rival->duration;
}

/* The middle half, and a little more for the histogram's error. */
void baseline_find_usual(struct baseline *baseline) {
    int64_t low = histogram_percentile(&baseline->durations, 25);
    int64_t high = histogram_percentile(&baseline->durations, 75);
    baseline->median = histogram_percentile(&baseline->durations, 50);
    baseline->low = low - low / 64;
    baseline->high = high + high / 64;
}

static bool is_same(const struct instance *a, const struct instance *b) {
    return a->process == b->process && a->track == b->track && a->start == b->start &&
           a->end == b->end;
}

static int64_t distance(const struct baseline *baseline, const struct instance *peer) {
    return ABS(peer->duration - baseline->median);
}

bool baseline_offer_peer(struct baseline *baseline, const struct instance *peer) {
    if (peer->duration < baseline->low || peer->duration > baseline->high ||
        is_same(peer, &baseline->chosen))
        return false;
    unsigned place = 0;
    for (; place < baseline->n_peers &&
           distance(baseline, &baseline->peers[place]) <= distance(baseline, peer);
         place++)
        if (is_same(&baseline->peers[place], peer))
            return false;
    if (place == BASELINE_PEERS)
        return true;
    baseline->n_peers = MIN(baseline->n_peers + 1, (unsigned)BASELINE_PEERS);
    memmove(&baseline->peers[place + 1], &baseline->peers[place],
            (baseline->n_peers - 1 - place) * sizeof(*peer));
    baseline->peers[place] = *peer;
    return true;
}

int64_t baseline_count_below(const struct histogram *durations, int64_t duration) {
    int64_t count = 0;
    for (uint32_t i = 0; i < durations->length && durations->first + i < histogram_bucket(duration);
         i++)
        count += (int64_t)durations->counts[i];
    return count;
}
