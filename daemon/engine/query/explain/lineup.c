#include "query/explain/lineup.h"

enum fit { FIT_NONE, FIT_RUNNING, FIT_NEAR_START, FIT_START };

void lineup_clear(struct lineup *lineup) {
    histogram_clear(&lineup->durations);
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
void lineup_find_usual(struct lineup *lineup) {
    int64_t low = histogram_percentile(&lineup->durations, 25);
    int64_t high = histogram_percentile(&lineup->durations, 75);
    lineup->median = histogram_percentile(&lineup->durations, 50);
    lineup->low = low - low / 64;
    lineup->high = high + high / 64;
}

static bool is_same(const struct instance *a, const struct instance *b) {
    return a->process == b->process && a->track == b->track && a->start == b->start &&
           a->end == b->end;
}

static int64_t distance(const struct lineup *lineup, const struct instance *peer) {
    return ABS(peer->duration - lineup->median);
}

bool lineup_offer_peer(struct lineup *lineup, const struct instance *peer) {
    if (peer->duration < lineup->low || peer->duration > lineup->high ||
        is_same(peer, &lineup->chosen))
        return false;
    unsigned place = 0;
    for (; place < lineup->n_peers &&
           distance(lineup, &lineup->peers[place]) <= distance(lineup, peer);
         place++)
        if (is_same(&lineup->peers[place], peer))
            return false;
    if (place == LINEUP_PEERS)
        return true;
    lineup->n_peers = MIN(lineup->n_peers + 1, (unsigned)LINEUP_PEERS);
    memmove(&lineup->peers[place + 1], &lineup->peers[place],
            (lineup->n_peers - 1 - place) * sizeof(*peer));
    lineup->peers[place] = *peer;
    return true;
}

int64_t lineup_count_below(const struct histogram *durations, int64_t duration) {
    int64_t count = 0;
    for (uint32_t i = 0; i < durations->length && durations->first + i < histogram_bucket(duration);
         i++)
        count += (int64_t)durations->counts[i];
    return count;
}
