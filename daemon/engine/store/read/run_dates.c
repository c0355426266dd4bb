#include "store/read/run_dates.h"

#define MOST_SLEPT_NS (INT64_MAX / 16)

struct suspend {
    int64_t time;
    int64_t slept; /* in this suspend and those before it */
};

GArray *run_load_suspends(struct database *database, int64_t run) {
    GArray *suspends = g_array_new(FALSE, FALSE, sizeof(struct suspend));
    struct suspend last = {0};
    QUERY(rows, database, "SELECT time_ns, slept_ns FROM suspend WHERE run = ? ORDER BY time_ns",
          INTEGER(run));
    while (rows_next(&rows)) {
        last.time = CLAMP(rows_integer(&rows, 0), last.time, TRACE_MAX_TIME);
        last.slept += CLAMP(rows_integer(&rows, 1), 0, MOST_SLEPT_NS - last.slept);
        g_array_append_val(suspends, last);
    }
    return suspends;
}

int64_t run_unix_offset(const struct run *run) {
    return CLAMP(run->unix_start, 0, INT64_MAX / 2) - CLAMP(run->start, 0, TRACE_MAX_TIME);
}

static guint count_suspends(const struct run *run) {
    return run->suspends ? run->suspends->len : 0;
}

static struct suspend suspend_at(const struct run *run, guint index) {
    return g_array_index(run->suspends, struct suspend, index);
}

static guint count_suspends_by(const struct run *run, int64_t time) {
    guint count = count_suspends(run);
    while (count > 0 && suspend_at(run, count - 1).time > time)
        count--;
    return count;
}

int64_t run_slept_by(const struct run *run, int64_t time) {
    guint count = count_suspends_by(run, time);
    return count ? suspend_at(run, count - 1).slept : 0;
}

int64_t run_next_suspend(const struct run *run, int64_t time) {
    guint count = count_suspends_by(run, time);
    return count < count_suspends(run) ? suspend_at(run, count).time : INT64_MAX;
}

int64_t run_date_of(const struct run *run, int64_t time) {
    return CLAMP(time, 0, TRACE_MAX_TIME) + run_unix_offset(run) + run_slept_by(run, time);
}

int64_t run_time_at(const struct run *run, int64_t date) {
    int64_t with_sleep = date - run_unix_offset(run), time = with_sleep;
    for (guint i = 0; i < count_suspends(run) && time > suspend_at(run, i).time; i++)
        time = MAX(with_sleep - suspend_at(run, i).slept, suspend_at(run, i).time);
    return time;
}
