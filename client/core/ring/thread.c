#include "client/core/ring/thread.h"

#include "client/core/connect/contact.h"
#include "client/core/ring/fiber.h"
#include "client/core/ring/reservation.h"
#include "client/core/ring/zone_stack.h"
#include "client/core/system/settings.h"
#include "client/support/sanitizers.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum {
    MAX_STRIDE_BITS = 6,
    /* Later rounds of thread-exit destructors leave time for the program's own to write zones. */
    EXIT_ROUNDS = 3,
    THREADS_NAMED_AT_EXIT = 64,
};

static pthread_key_t exit_key;

static bool write_name(struct lane *lane, uint32_t track, const char *name, bool given) {
    return lane_write_event(lane, &(struct lane_event){.type = RECORD_THREAD_NAME,
                                                       .flags = given,
                                                       .a = track,
                                                       .text = name,
                                                       .text_bytes = strlen(name)});
}

static void read_kernel_name(struct lane *lane) {
    char name[sizeof(lane->kernel_name)] = "";
    if (thread_self()->name[0] || prctl(PR_GET_NAME, name) != 0 ||
        strcmp(name, lane->kernel_name) == 0)
        return;
    memcpy(lane->kernel_name, name, sizeof(name));
    lane->name_written = false;
}

static bool write_start(struct lane *lane) {
    if (!lane_make_room(lane, RECORD_EVENT_WORDS + 1))
        return false;
    lane_begin_fragile(lane);
    lane->thread_written =
        lane_write_event(lane, &(struct lane_event){.type = RECORD_THREAD_START,
                                                    .flags = thread_self()->ended,
                                                    .ticks = lane->thread_ticks,
                                                    .a = LOAD(&lane->track),
                                                    .b = (uint64_t)LOAD(&lane->tid)});
    lane_end_fragile(lane);
    return lane->thread_written;
}

bool thread_catch_up(struct lane *lane) {
    struct thread *self = thread_self();
    if (!lane->thread_written && !write_start(lane))
        return false;
    if (lane->depth_in_doubt && !zone_stack_write_depth(lane))
        return false;
    if (lane->fiber && !lane->fiber_written &&
        !(zone_stack_write_dropped(lane, lane->thread_stack) && fiber_write_enter(lane)))
        return false;
    if (lane->stack->n_dropped && !zone_stack_write_dropped(lane, lane->stack))
        return false;
    if (LOAD(&lane->has_losses) && !lane_write_losses(lane))
        return false;
    if (!lane->name_written)
        lane->name_written =
            write_name(lane, LOAD(&lane->track), self->name[0] ? self->name : lane->kernel_name,
                       self->name[0]);
    return lane->name_written;
}

int thread_reserve(struct lane *lane) {
    return reservation_make(lane, (size_t)thread_self()->reserve_kib << 10);
}

static void reserve_if_asked(struct lane *lane) {
    struct thread *self = thread_self();
    if (!self->reserve_kib && settings.reserve_bytes &&
        (settings.reserves_for_all || system_thread_is_real_time()))
        self->reserve_kib = settings.reserve_bytes >> 10;
    if (self->reserve_kib && !self->ended)
        thread_reserve(lane);
}

static bool lane_prepare(struct lane *lane, struct process *process) {
    uint32_t number = lane->pooled.number;
    lane->shared = region_at(process, &process->shared_lanes, number * sizeof(struct arena_lane));
    lane->thread_stack = lane->shared ? zone_stack_new(process) : NULL;
    if (!lane->thread_stack)
        return false;
    lane->process = process;
    lane->head = &lane->shared->head;
    lane->stamp = &process->header->stamp;
    lane->base_span = process->uses_counter ? ticks_about_a_second() : 500000000;
    lane->stack = lane->thread_stack;
    STORE(&lane->stack->lane, lane);
    uint32_t used = LOAD(&process->header->lanes_used);
    while (used <= number &&
           !atomic_compare_exchange_weak(&process->header->lanes_used, &used, number + 1))
        continue;
    return true;
}

static void give_back_lane(struct lane *lane) {
    uint64_t ticks = process_ticks(lane->process);
    if (lane->fiber)
        fiber_leave(lane, ticks);
    lane->interrupted.exists = false;
    zone_stack_abandon_to(lane, 0, ticks);
    lane_begin_fragile(lane);
    if (lane->thread_written)
        lane_write_end(lane, RECORD_THREAD_END, ticks);
    lane_return_spares(lane, 0);
    STORE(&lane->fast_limit, NULL);
    STORE(&lane->tid, 0);
    STORE(&lane->watched_tid, 0);
    atomic_store(&lane->reserved, false);
    thread_forget_lane();
    lane_end_fragile(lane);
    pool_give(&lane->process->lanes, &lane->pooled);
}

/* A thread whose first event comes late in its exit gets no destructor call. Before the pool grows,
 * a few lanes are checked for such a thread's. */
static void reap_lanes(struct process *process, pid_t pid) {
    uint32_t n_lanes = atomic_load(&process->lanes.used);
    for (int tries = 0; tries < 2 && n_lanes && !(uint32_t)LOAD(&process->lanes.free); tries++) {
        struct lane *lane =
            pool_at(&process->lanes, atomic_fetch_add(&process->next_suspect, 1) % n_lanes);
        pid_t tid = atomic_load(&lane->watched_tid);
        if (tid && syscall(SYS_tgkill, pid, tid, 0) != 0 && errno == ESRCH &&
            atomic_compare_exchange_strong(&lane->watched_tid, &tid, 0) && !lane->busy)
            give_back_lane(lane);
    }
}

static struct lane *claim_lane(struct process *process, uintptr_t mark) {
    struct thread *self = thread_self();
    /* A vfork() child has its parent's memory, but ids of its own. */
    pid_t pid = getpid();
    bool at_home = pid == process->header->identity.pid;
    if (at_home)
        reap_lanes(process, pid);
    struct lane *lane = pool_take(&process->lanes);
    if (lane && !lane->process && !lane_prepare(lane, process)) {
        pool_give(&process->lanes, &lane->pooled);
        return NULL;
    }
    if (!lane)
        return NULL;
    lane->busy = mark;
    lane->thread_ticks = process_ticks(process);
    lane->stack->track = atomic_fetch_add(&process->tracks_used, 1) + 1;
    STORE(&lane->track, lane->stack->track);
    STORE(&lane->shared->track, lane->stack->track);
    STORE(&lane->tid, gettid());
    atomic_store(&lane->watched_tid, at_home ? LOAD(&lane->tid) : 0);
    lane->thread_written = lane->name_written = false;
    lane->kernel_name[0] = '\0';
    read_kernel_name(lane);
    atomic_signal_fence(memory_order_seq_cst);
    self->lane = lane;
    if (!self->ended)
        pthread_setspecific(exit_key, lane);
    reserve_if_asked(lane);
    return lane;
}

static void release_lane(struct lane *lane) {
    if (lane->fiber)
        fiber_leave(lane, process_ticks(lane->process));
    read_kernel_name(lane);
    thread_catch_up(lane);
    give_back_lane(lane);
}

/* After fork() a lane reads as zeroes. */
static bool lane_is_usable(const struct lane *lane) {
    return lane->process && lane->process == contact_current() && !lane->fragile;
}

/* Takes up after an event that was interrupted and will never go on. */
static void recover(struct lane *lane) {
    lane->depth_in_doubt = true;
    lane->dating_loss = false;
    lane_finish_move(lane);
    zone_stack_unlock();
}

static void on_thread_exit(void *value) {
    struct thread *self = thread_self();
    int saved_errno = errno;
    struct lane *lane = self->lane;
    if (++self->exit_rounds < EXIT_ROUNDS) {
        pthread_setspecific(exit_key, value);
    } else {
        self->ended = true;
        if (lane_is_usable(lane)) {
            if (lane->busy)
                recover(lane);
            lane->busy = STACK_POINTER() | MARK_SLOW;
            sanitizers_pause();
            release_lane(lane);
            sanitizers_resume();
        }
    }
    errno = saved_errno;
}

bool thread_prepare(void) {
    return pthread_key_create(&exit_key, on_thread_exit) == 0;
}

/* A fast thread reads the clock every 64 events, a slow one at each. */
static void count_down(void) {
    struct thread *self = thread_self();
    uint32_t now_ms = (uint32_t)system_coarse_ms();
    if (now_ms - self->looked_ms > 20)
        self->stride_bits = 0;
    else if (self->stride_bits < MAX_STRIDE_BITS)
        self->stride_bits++;
    self->looked_ms = now_ms;
    self->countdown = (1 << self->stride_bits) - 1;
}

bool thread_stays_idle(void) {
    struct thread *self = thread_offset ? thread_self() : NULL;
    if (!self || self->stride_bits < MAX_STRIDE_BITS || self->lane != &thread_no_lane ||
        contact_current())
        return false;
    /* First, since the program's own clock_gettime() may have a zone. */
    self->countdown = (1 << MAX_STRIDE_BITS) - 1;
    if ((uint32_t)system_coarse_ms() == self->looked_ms)
        return true;
    self->countdown = 0;
    return false;
}

/* A handler that leaves by longjmp() never lets the event that it interrupted finish. That event
 * is gone if this call is no deeper on the same stack, or has left the alternate stack. Only a
 * handler can interrupt the fast path, and its frame is at least a kilobyte. */
static bool writer_is_gone(uintptr_t mark, uintptr_t stack_pointer) {
    enum { NEARBY_BYTES = 64 << 10, SIGNAL_FRAME_BYTES = 1024 };
    uintptr_t deepest = mark & MARK_SLOW ? mark - MARK_SLOW : mark - SIGNAL_FRAME_BYTES;
    bool no_deeper = stack_pointer - deepest < NEARBY_BYTES;
    bool a_little_deeper = deepest - stack_pointer < NEARBY_BYTES;
    stack_t alternate;
    if (!no_deeper && (a_little_deeper || LOAD(&thread_self()->lane->reserved)))
        return false;
    if (sigaltstack(NULL, &alternate) != 0 || alternate.ss_flags & SS_ONSTACK)
        return false;
    return no_deeper || mark - (uintptr_t)alternate.ss_sp < alternate.ss_size;
}

static struct lane *start(uintptr_t stack_pointer, int loss) {
    struct thread *self = thread_self();
    bool interrupted = self->starting && !writer_is_gone(self->starting, stack_pointer);
    struct process *process = contact_current();
    struct lane *lane = NULL;
    if (!interrupted) {
        self->starting = stack_pointer | MARK_SLOW;
        atomic_signal_fence(memory_order_seq_cst);
        /* A signal handler may have got this thread a lane since it looked. */
        if (lane_is_usable(self->lane)) {
            lane = self->lane;
            lane->busy = self->starting;
        } else {
            thread_forget_lane();
            process = contact_join(false);
            lane = process ? claim_lane(process, self->starting) : NULL;
        }
        if (!process && !lane)
            count_down();
        atomic_signal_fence(memory_order_seq_cst);
        self->starting = 0;
    }
    if (process && !lane && loss >= 0)
        atomic_fetch_add(&process->header->lost[loss], 1);
    return lane;
}

static void keep_house(struct lane *lane) {
    if (!LOAD(&lane->reserved)) {
        read_kernel_name(lane);
        if (!thread_self()->reserve_kib)
            reserve_if_asked(lane);
        contact_check(lane->process);
    }
}

struct lane *thread_enter(uintptr_t stack_pointer, int loss) {
    struct lane *lane = thread_self()->lane;
    if (lane->process && lane->busy) {
        if (!writer_is_gone(lane->busy, stack_pointer)) {
            if (loss >= 0)
                lane_count_loss(lane, loss);
            return NULL;
        }
        recover(lane);
    }
    if (!lane_is_usable(lane))
        return start(stack_pointer, loss);
    lane->busy = stack_pointer | MARK_SLOW;
    atomic_signal_fence(memory_order_seq_cst);
    return lane;
}

void thread_leave(struct lane *lane) {
    struct thread *self = thread_self();
    if (self->ended && stack_depth(lane->stack) == 0) {
        release_lane(lane);
        return;
    }
    uint32_t now_ms = LOAD(&lane->reserved) ? self->looked_ms : (uint32_t)system_coarse_ms();
    if (now_ms - self->looked_ms >= HOUSEKEEPING_MS) {
        self->looked_ms = now_ms;
        keep_house(lane);
    }
    zone_stack_wrap_handles(lane->stack);
    /* An ended thread stays on the slow path, where its last end gives the lane back. So does one
     * whose arena has been left, since the slow path joins anew. */
    if (!self->ended && lane->process == contact_current())
        lane_settle(lane);
    thread_leave_fast(lane);
}

void thread_name_all(struct lane *lane) {
    struct pool *lanes = &lane->process->lanes;
    for (uint32_t i = 0; i < LOAD(&lanes->used) && i < THREADS_NAMED_AT_EXIT; i++) {
        struct lane *other = pool_at(lanes, i);
        pid_t tid = LOAD(&other->tid);
        if (other == lane || !tid)
            continue;
        char path[64], name[32];
        stpcpy(folder_append_number(stpcpy(path, "/proc/self/task/"), (unsigned)tid), "/comm");
        size_t length = system_read_file(path, name, sizeof(name));
        if (length > 1) {
            name[length - 1] = '\0';
            write_name(lane, LOAD(&other->track), name, false);
        }
    }
    read_kernel_name(lane);
    thread_catch_up(lane);
}
