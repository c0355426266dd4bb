#include "collect/proc_metrics.h"

#include "base/map.h"
#include "base/procfs.h"

#include <time.h>

#define INTERVAL_NS INT64_C(250000000)
#define QUIET_INTERVAL_NS INT64_C(4000000000)

static int64_t read_rss(pid_t pid) {
    int64_t bytes = procfs_resident_bytes((uint32_t)pid);
    return bytes ? bytes : procfs_resident_bytes(procfs_live_thread((uint32_t)pid));
}

static int64_t read_cpu_ns(pid_t pid) {
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return -1;
    return used.tv_sec * 1000000000 + used.tv_nsec;
}

static void add_plot(struct ring_reader *ring_reader, const char *name, const char *unit,
                     struct event event) {
    struct track *track = builder_track(ring_reader->builder, 0);
    if (!track)
        track = builder_start_track(ring_reader->builder, 0, TRACK_PROCESS, 0, event.time);
    event.type = EVENT_PLOT;
    event.site = site_map_add_own(&ring_reader->sites, name, unit);
    builder_add(ring_reader->builder, track, &event);
}

bool proc_metrics_sample(struct proc_metrics *proc_metrics, pid_t pid,
                         struct ring_reader *ring_reader, int64_t now) {
    if (now < proc_metrics->due || pid <= 0)
        return false;
    int64_t cpu_ns = read_cpu_ns(pid);
    bool busy = cpu_ns != proc_metrics->cpu_ns;
    int64_t rss_bytes = busy ? read_rss(pid) : proc_metrics->rss_bytes;
    bool changed = cpu_ns >= 0 && rss_bytes > 0 && (busy || proc_metrics->was_busy);
    if (changed)
        add_plot(ring_reader, "process.rss", "bytes",
                 (struct event){.time = now, .a = (uint64_t)rss_bytes});
    if (changed && proc_metrics->sampled) {
        struct event event = {.time = now, .flags = PLOT_IS_DOUBLE};
        int64_t permille = (cpu_ns - proc_metrics->cpu_ns) * 1000 / (now - proc_metrics->sampled);
        double percent = (double)permille / 10;
        memcpy(&event.a, &percent, sizeof(percent));
        add_plot(ring_reader, "process.cpu", "%", event);
    }
    int64_t interval =
        changed ? INTERVAL_NS : MIN(2 * (now - proc_metrics->sampled), QUIET_INTERVAL_NS);
    *proc_metrics = (struct proc_metrics){now, now + interval, rss_bytes, cpu_ns, busy};
    return changed;
}

void proc_metrics_name_threads(pid_t pid, struct ring_reader *ring_reader) {
    /* If the process is in another pid namespace, the tids that its threads recorded are not the
     * ones in our /proc. */
    if (pid != ring_reader->view->identity.pid)
        return;
    ARRAY_FOR_EACH(const struct ring_cursor, ring, ring_reader->rings) {
        if (!ring->thread)
            continue;
        g_autofree char *name = procfs_name((uint32_t)pid, ring->tid);
        if (name[0])
            builder_name_track(ring_reader->builder, ring->thread,
                               (struct text){name, strlen(name)}, false);
    }
}
