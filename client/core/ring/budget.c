#include "client/core/ring/budget.h"

#include "client/core/connect/functions.h"
#include "client/core/system/settings.h"

#include <string.h>

enum {
    /* Profiles of real programs show up to a quarter more than is charged, which makes 5%. */
    BUDGET_PERCENT = 4,
    FIRST_CREDIT_NS = 2000000, /* so that a short program keeps every call */
    MAX_CREDIT_NS = 10000000,
    ROUND_CREDIT_NS = 500000, /* buys the calls that the next round is judged by */
    /* A function is never dropped if its mean call lasts this many times its cost. */
    LONG_ENOUGH = 1000,
    /* A round leaves the functions whose score is this many times below the highest. */
    SCORE_RANGE = 16,
    /* libgcc walks each frame twice for an exception, and that costs as much as this many calls. */
    UNWOUND_STUB_CALLS = 12,
    TALLIES = 1024,
    TALLY_PROBES = 4,
    TRACKED_DEPTH = 256,
};

struct tally {
    uint32_t site, calls;
    uint64_t ticks;
};

struct counted_zone {
    uint32_t site, depth;
    uint64_t start;
};

/* A period lasts from the last round, or from when the credit was last full. */
struct budget {
    int64_t credit_ns;
    uint64_t thread_ns; /* the thread's clock when it was last credited */
    uint64_t period_ticks, period_ns, earned_ns, spent_ns, calls;
    /* Of the round under way. Floating point would set the program's exception flags, or trap. */
    uint64_t cost_milliticks, cutoff, lowest_cutoff;
    int64_t calls_to_drop;
    uint32_t next_tally;
    uint32_t depth;                          /* from no fixed base */
    struct counted_zone open[TRACKED_DEPTH]; /* the innermost ones, by depth */
    struct tally tallies[TALLIES];           /* the period's most called functions */
};

/* Time asleep earns nothing, or a mostly idle thread could spend all its CPU time on tracing. A
 * reserved ring makes no system call, and so goes by the wall clock. */
static uint64_t thread_clock_ns(const struct ring *ring) {
    return clock_ns(LOAD(&ring->reserved) ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID);
}

/* What the block's @calls have cost beside their zones. Under the budget a zone costs about twice
 * what calibration finds: it is read back, and it is too rare for its code to stay in the cache. */
static uint64_t take_extra_ps(struct ring *ring, uint64_t calls) {
    const struct process *process = ring->process;
    uint64_t zone_ps = LOAD(&process->header->zone_cost_ps);
    uint64_t slow_calls = ring->slow_enters < calls ? ring->slow_enters : calls;
    ring->slow_enters = 0;
    return calls *
               (LOAD(&process->function_extra_ns) * UINT64_C(1000) + (ring->budget ? zone_ps : 0)) +
           slow_calls * SLOW_HOOK_ZONES * zone_ps;
}

static void start_period(struct ring *ring, int64_t credit_ns) {
    struct budget *budget = ring->budget;
    memset(budget->tallies, 0, sizeof(budget->tallies));
    budget->credit_ns = credit_ns;
    budget->earned_ns = budget->spent_ns = budget->calls = 0;
    budget->period_ticks = process_ticks(ring->process);
    budget->period_ns = clock_ns(CLOCK_MONOTONIC);
    budget->cutoff = 0;
    ring->is_over_budget = false;
}

/* Returns the tally of @site, or else the one with the fewest calls that it could take over. */
static struct tally *find_tally(struct budget *budget, uint32_t site) {
    struct tally *least = NULL;
    for (uint32_t at = site, probes = 0; probes < TALLY_PROBES; at++, probes++) {
        struct tally *tally = &budget->tallies[at % TALLIES];
        if (LIKELY(tally->site == site))
            return tally;
        if (!least || tally->calls < least->calls)
            least = tally;
    }
    return least;
}

/* Returns whether the site is under the budget. */
static inline bool add_calls(struct ring *ring, uint32_t site, uint32_t calls) {
    struct tally *tally = find_tally(ring->budget, site);
    if (UNLIKELY(tally->site != site) && functions_droppable(ring->process, site))
        *tally = (struct tally){.site = site};
    bool counts = site && tally->site == site;
    tally->calls += counts ? calls : 0;
    return counts;
}

/* Counted as calls that took no time, which raises the function's score as its cost has risen. */
void budget_count_unwound(struct ring *ring, uint32_t site) {
    if (!ring->budget || add_calls(ring, site, UNWOUND_STUB_CALLS))
        ring->unwound_stubs++;
}

/* Returns whether the zone is under the budget. */
static bool count_begin(struct ring *ring, uint32_t site, uint64_t ticks) {
    struct budget *budget = ring->budget;
    bool counts = add_calls(ring, site, 1);
    budget->depth++;
    budget->open[budget->depth % TRACKED_DEPTH] =
        (struct counted_zone){counts ? site : 0, budget->depth, ticks};
    return counts;
}

static void add_time(struct budget *budget, uint32_t site, uint64_t start, uint64_t end) {
    struct tally *tally = find_tally(budget, site);
    if (tally->site == site && end > start)
        tally->ticks += end - start;
}

static void count_end(struct budget *budget, uint64_t ticks) {
    struct counted_zone *zone = &budget->open[budget->depth % TRACKED_DEPTH];
    if (zone->site && zone->depth == budget->depth)
        add_time(budget, zone->site, zone->start, ticks);
    zone->site = 0;
    budget->depth--;
}

/* After this, no end is paired with an earlier begin. */
static void forget_open_zones(struct budget *budget) {
    budget->depth += 2 * ARENA_MAX_DEPTH;
}

/* Returns the number of calls under the budget. */
static uint32_t read_block(struct ring *ring) {
    struct budget *budget = ring->budget;
    uint64_t base = ring->block_base_ticks;
    uint32_t calls = 0;
    for (const uint64_t *at = ring->block, *end = ring->next; at < end; at++) {
        unsigned kind = record_kind_of(*at);
        if (kind == RECORD_BEGIN) {
            calls += count_begin(ring, record_begin_site(*at), base + (*at >> 32));
        } else if (kind == RECORD_END || kind == RECORD_ABANDON) {
            count_end(budget, record_value_of(*at));
        } else if (kind == RECORD_END_AT || kind == RECORD_MOVED) {
            count_end(budget, 0);
        } else if (kind == RECORD_BASE) {
            base = record_value_of(*at);
        } else if (kind == RECORD_EVENT) {
            unsigned type = record_event_type(*at);
            if (type == RECORD_BEGIN_AT)
                count_begin(ring, ARENA_SITE_NONE, 0);
            else if (type == RECORD_DEPTH || type == RECORD_FIBER_ENTER)
                forget_open_zones(budget);
            at += RECORD_EVENT_WORDS - 1 + (record_event_text_bytes(*at) + 7) / 8;
        } else {
            forget_open_zones(budget);
        }
    }
    return calls;
}

static void earn(struct ring *ring) {
    struct budget *budget = ring->budget;
    uint64_t now = thread_clock_ns(ring);
    /* The clock is another one once the ring has been reserved. */
    uint64_t earned =
        now > budget->thread_ns ? (now - budget->thread_ns) / 100 * BUDGET_PERCENT : 0;
    budget->thread_ns = now;
    budget->earned_ns += earned;
    budget->credit_ns += (int64_t)earned;
}

void budget_count_block(struct ring *ring) {
    struct arena_header *header = ring->process->header;
    if (!LOAD(&header->traces_functions))
        return;
    if (!ring->budget && !settings.traces_every_call &&
        (ring->budget = system_map_private(sizeof(struct budget)))) {
        ring->budget->thread_ns = thread_clock_ns(ring);
        start_period(ring, FIRST_CREDIT_NS);
    }
    struct budget *budget = ring->budget;
    uint64_t calls = budget ? read_block(ring) : (uint64_t)(ring->next - ring->block) / 2;
    uint64_t extra_ps = take_extra_ps(ring, calls);
    uint64_t unwound_calls = (uint64_t)ring->unwound_stubs * UNWOUND_STUB_CALLS;
    ring->unwound_stubs = 0;
    extra_ps += unwound_calls * (2 * (uint64_t)LOAD(&header->zone_cost_ps));
    if (extra_ps)
        atomic_fetch_add(&header->extra_cost_ns, extra_ps / 1000);
    if (!budget)
        return;
    earn(ring);
    uint64_t spent = (calls * LOAD(&header->zone_cost_ps) + extra_ps) / 1000;
    budget->calls += calls + unwound_calls;
    budget->spent_ns += spent;
    budget->credit_ns -= (int64_t)spent;
    if (budget->credit_ns >= MAX_CREDIT_NS)
        start_period(ring, MAX_CREDIT_NS);
    ring->is_over_budget = budget->credit_ns < 0;
}

void budget_end_thread(struct ring *ring) {
    if (!ring->budget)
        return;
    earn(ring);
    ring->budget->thread_ns = 0;
}

/* The function's calls divided by their mean duration. Tracing costs more the more calls there are,
 * and tells more the longer they last. 0 for a function that must not be dropped. */
static uint64_t score_of(const struct tally *tally, uint64_t cost_milliticks) {
    uint64_t mean_milliticks = tally->calls ? tally->ticks * 1000 / tally->calls : 0;
    return mean_milliticks < LONG_ENOUGH * cost_milliticks
               ? ((uint64_t)tally->calls << 32) / (mean_milliticks + cost_milliticks)
               : 0;
}

static void start_round(struct ring *ring) {
    struct budget *budget = ring->budget;
    uint64_t now = process_ticks(ring->process), ns = clock_ns(CLOCK_MONOTONIC) - budget->period_ns;
    /* A main loop may have had only short calls so far, but for the one that is still running. */
    for (struct open_zone *zone = LOAD(&ring->stack->top); zone > ring->stack->zones; zone--)
        if (!(LOAD(&zone->key) & KEY_UNWRITTEN))
            add_time(budget, zone->site,
                     zone->start > budget->period_ticks ? zone->start : budget->period_ticks, now);
    uint64_t cost_ps = budget->spent_ns * 1000 / (budget->calls + 1) + 1;
    uint64_t ticks_per_us = (now - budget->period_ticks) / (ns / 1000 + 1);
    budget->cost_milliticks = cost_ps * ticks_per_us / 1000 + 1;
    budget->calls_to_drop =
        ((int64_t)budget->spent_ns - (int64_t)budget->earned_ns) * 1000 / (int64_t)cost_ps / 2;
    for (const struct tally *tally = budget->tallies; tally < budget->tallies + TALLIES; tally++)
        if (score_of(tally, budget->cost_milliticks) > budget->cutoff)
            budget->cutoff = score_of(tally, budget->cost_milliticks);
    budget->lowest_cutoff = budget->cutoff / SCORE_RANGE;
    budget->next_tally = 0;
}

/* Passes over the tallies with a falling cutoff, which orders them well enough without a sort. */
uint32_t budget_next_to_drop(struct ring *ring) {
    struct budget *budget = ring->budget;
    if (budget->cutoff == 0)
        start_round(ring);
    while (budget->calls_to_drop > 0 && budget->cutoff > budget->lowest_cutoff) {
        struct tally *tally = &budget->tallies[budget->next_tally++];
        bool is_chosen = tally->calls && score_of(tally, budget->cost_milliticks) >= budget->cutoff;
        if (budget->next_tally == TALLIES) {
            budget->next_tally = 0;
            budget->cutoff = budget->cutoff / 3 * 2;
        }
        if (is_chosen) {
            budget->calls_to_drop -= tally->calls;
            tally->calls = 0;
            return tally->site;
        }
    }
    start_period(ring, ROUND_CREDIT_NS);
    return 0;
}
