#include "client/core/ring/thread.h"

#include "client/core/connect/connection.h"
#include "client/core/ring/budget.h"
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
    /* Give the ring back in a later round of thread-exit destructors, so that the program's own
     * destructors can still write zones. */
    EXIT_ROUNDS = 3,
    THREADS_NAMED_AT_EXIT = 64,
};

static pthread_key_t exit_key;

static bool write_name(struct ring *ring, uint32_t track, const char *name, bool given) {
    return ring_write_event(ring, &(struct ring_event){.type = RECORD_THREAD_NAME,
                                                       .flags = given,
                                                       .a = track,
                                                       .text = name,
                                                       .text_bytes = strlen(name)});
}

static void read_kernel_name(struct ring *ring) {
    char name[sizeof(ring->kernel_name)] = "";
    if (thread_self()->name[0] || prctl(PR_GET_NAME, name) != 0 ||
        strcmp(name, ring->kernel_name) == 0)
        return;
    memcpy(ring->kernel_name, name, sizeof(name));
    ring->name_written = false;
}

static bool write_start(struct ring *ring) {
    if (!ring_make_room(ring, RECORD_EVENT_WORDS + 1))
        return false;
    ring_begin_fragile(ring);
    ring->thread_written =
        ring_write_event(ring, &(struct ring_event){.type = RECORD_THREAD_START,
                                                    .flags = thread_self()->ended,
                                                    .ticks = ring->thread_ticks,
                                                    .a = LOAD(&ring->track),
                                                    .b = (uint64_t)LOAD(&ring->tid)});
    ring_end_fragile(ring);
    return ring->thread_written;
}

bool thread_catch_up(struct ring *ring) {
    struct thread *self = thread_self();
    if (!ring->thread_written && !write_start(ring))
        return false;
    if (ring->depth_in_doubt && !zone_stack_write_depth(ring))
        return false;
    if (ring->fiber && !ring->fiber_written &&
        !(zone_stack_write_dropped(ring, ring->thread_stack) && fiber_write_enter(ring)))
        return false;
    if (ring->stack->n_dropped && !zone_stack_write_dropped(ring, ring->stack))
        return false;
    if (LOAD(&ring->has_losses) && !ring_write_losses(ring))
        return false;
    if (!ring->name_written)
        ring->name_written =
            write_name(ring, LOAD(&ring->track), self->name[0] ? self->name : ring->kernel_name,
                       self->name[0]);
    return ring->name_written;
}

int thread_reserve(struct ring *ring) {
    return reservation_make(ring, (size_t)thread_self()->reserve_kib << 10);
}

static void reserve_if_asked(struct ring *ring) {
    struct thread *self = thread_self();
    if (!self->reserve_kib && settings.reserve_bytes &&
        (settings.reserves_for_all || system_thread_is_real_time()))
        self->reserve_kib = settings.reserve_bytes >> 10;
    if (self->reserve_kib && !self->ended)
        thread_reserve(ring);
}

static bool ring_prepare(struct ring *ring, struct process *process) {
    uint32_t number = ring->pooled.number;
    ring->shared = region_at(process, &process->shared_rings, number * sizeof(struct arena_ring));
    ring->thread_stack = ring->shared ? zone_stack_new(process) : NULL;
    if (!ring->thread_stack)
        return false;
    ring->process = process;
    ring->head = &ring->shared->head;
    ring->generation = &process->header->generation;
    ring->base_span = process->uses_counter ? ticks_about_a_second() : 500000000;
    ring->stack = ring->thread_stack;
    STORE(&ring->stack->ring, ring);
    uint32_t used = LOAD(&process->header->rings_used);
    while (used <= number &&
           !atomic_compare_exchange_weak(&process->header->rings_used, &used, number + 1))
        continue;
    return true;
}

static void give_back_ring(struct ring *ring) {
    uint64_t ticks = process_ticks(ring->process);
    if (ring->fiber)
        fiber_leave(ring, ticks);
    ring->interrupted.exists = false;
    zone_stack_abandon_to(ring, 0, ticks);
    ring_begin_fragile(ring);
    if (ring->thread_written)
        ring_write_end(ring, RECORD_THREAD_END, ticks);
    ring_return_spares(ring, 0);
    STORE(&ring->fast_limit, NULL);
    STORE(&ring->tid, 0);
    STORE(&ring->watched_tid, 0);
    atomic_store(&ring->reserved, false);
    thread_forget_ring();
    ring_end_fragile(ring);
    pool_give(&ring->process->rings, &ring->pooled);
}

/* A thread whose first event comes late in its exit gets no destructor call, and so never returns
 * its ring. Before the pool grows, check a few rings to see whether their thread has ended. */
static void reap_rings(struct process *process, pid_t pid) {
    uint32_t n_rings = atomic_load(&process->rings.used);
    for (int tries = 0; tries < 2 && n_rings && !(uint32_t)LOAD(&process->rings.free); tries++) {
        struct ring *ring =
            pool_at(&process->rings, atomic_fetch_add(&process->next_ring_to_check, 1) % n_rings);
        pid_t tid = atomic_load(&ring->watched_tid);
        if (tid && syscall(SYS_tgkill, pid, tid, 0) != 0 && errno == ESRCH &&
            atomic_compare_exchange_strong(&ring->watched_tid, &tid, 0) && !ring->busy)
            give_back_ring(ring);
    }
}

static struct ring *claim_ring(struct process *process, uintptr_t mark) {
    struct thread *self = thread_self();
    /* A vfork() child has its parent's memory, but ids of its own. */
    pid_t pid = getpid();
    bool at_home = pid == process->header->identity.pid;
    if (at_home)
        reap_rings(process, pid);
    struct ring *ring = pool_take(&process->rings);
    if (ring && !ring->process && !ring_prepare(ring, process)) {
        pool_give(&process->rings, &ring->pooled);
        return NULL;
    }
    if (!ring)
        return NULL;
    ring->busy = mark;
    ring->thread_ticks = process_ticks(process);
    ring->stack->track = atomic_fetch_add(&process->tracks_used, 1) + 1;
    STORE(&ring->track, ring->stack->track);
    STORE(&ring->shared->track, ring->stack->track);
    STORE(&ring->tid, gettid());
    atomic_store(&ring->watched_tid, at_home ? LOAD(&ring->tid) : 0);
    ring->thread_written = ring->name_written = false;
    ring->kernel_name[0] = '\0';
    read_kernel_name(ring);
    atomic_signal_fence(memory_order_seq_cst);
    self->ring = ring;
    if (!self->ended)
        pthread_setspecific(exit_key, ring);
    reserve_if_asked(ring);
    return ring;
}

static void release_ring(struct ring *ring) {
    if (ring->fiber)
        fiber_leave(ring, process_ticks(ring->process));
    read_kernel_name(ring);
    thread_catch_up(ring);
    budget_end_thread(ring);
    give_back_ring(ring);
}

/* After fork() a ring reads as zeroes. */
static bool ring_is_usable(const struct ring *ring) {
    return ring->process && ring->process == connection_current() && !ring->fragile;
}

/* Repairs the ring after a signal handler interrupted an event and left by longjmp(). */
static void recover(struct ring *ring) {
    ring->depth_in_doubt = true;
    ring->dating_loss = false;
    ring_finish_move(ring);
    zone_stack_unlock();
}

static void on_thread_exit(void *value) {
    struct thread *self = thread_self();
    int saved_errno = errno;
    struct ring *ring = self->ring;
    if (++self->exit_rounds < EXIT_ROUNDS) {
        pthread_setspecific(exit_key, value);
    } else {
        self->ended = true;
        if (ring_is_usable(ring)) {
            if (ring->busy)
                recover(ring);
            ring->busy = STACK_POINTER() | BUSY_IN_SLOW_PATH;
            sanitizers_pause();
            release_ring(ring);
            sanitizers_resume();
        }
    }
    errno = saved_errno;
}

bool thread_prepare(void) {
    return pthread_key_create(&exit_key, on_thread_exit) == 0;
}

/* With no daemon, sets how many events to ignore before the next look at the clock: up to 64 for a
 * thread with frequent events, and none for a thread with rare ones. */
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
    if (!self || self->stride_bits < MAX_STRIDE_BITS || self->ring != &thread_no_ring ||
        connection_current())
        return false;
    /* Set before the clock is read, since the program's own clock_gettime() may have a zone. */
    self->countdown = (1 << MAX_STRIDE_BITS) - 1;
    if ((uint32_t)system_coarse_ms() == self->looked_ms)
        return true;
    self->countdown = 0;
    return false;
}

/* Whether the event that set the busy @mark will never finish, because a signal handler left it by
 * longjmp(). That is so if the present call is no deeper on the same stack, or if the mark is on
 * the alternate stack and the thread no longer is. Only a handler can interrupt the fast path, and
 * a signal's frame takes at least SIGNAL_FRAME_BYTES. */
static bool writer_is_gone(uintptr_t mark, uintptr_t stack_pointer) {
    enum { NEARBY_BYTES = 64 << 10, SIGNAL_FRAME_BYTES = 1024 };
    uintptr_t deepest =
        mark & BUSY_IN_SLOW_PATH ? mark - BUSY_IN_SLOW_PATH : mark - SIGNAL_FRAME_BYTES;
    bool no_deeper = stack_pointer - deepest < NEARBY_BYTES;
    bool a_little_deeper = deepest - stack_pointer < NEARBY_BYTES;
    stack_t alternate;
    if (!no_deeper && (a_little_deeper || LOAD(&thread_self()->ring->reserved)))
        return false;
    if (sigaltstack(NULL, &alternate) != 0 || alternate.ss_flags & SS_ONSTACK)
        return false;
    return no_deeper || mark - (uintptr_t)alternate.ss_sp < alternate.ss_size;
}

static struct ring *start(uintptr_t stack_pointer, int loss) {
    struct thread *self = thread_self();
    bool interrupted = self->starting && !writer_is_gone(self->starting, stack_pointer);
    struct process *process = connection_current();
    struct ring *ring = NULL;
    if (!interrupted) {
        self->starting = stack_pointer | BUSY_IN_SLOW_PATH;
        atomic_signal_fence(memory_order_seq_cst);
        /* A signal handler may have given this thread a ring since the check above. */
        if (ring_is_usable(self->ring)) {
            ring = self->ring;
            ring->busy = self->starting;
        } else {
            thread_forget_ring();
            process = connection_join(false);
            ring = process ? claim_ring(process, self->starting) : NULL;
        }
        if (!process && !ring)
            count_down();
        atomic_signal_fence(memory_order_seq_cst);
        self->starting = 0;
    }
    if (process && !ring && loss >= 0)
        atomic_fetch_add(&process->header->lost[loss], 1);
    return ring;
}

static void keep_house(struct ring *ring) {
    if (!LOAD(&ring->reserved)) {
        read_kernel_name(ring);
        if (!thread_self()->reserve_kib)
            reserve_if_asked(ring);
        connection_check(ring->process);
    }
}

struct ring *thread_enter(uintptr_t stack_pointer, int loss) {
    struct ring *ring = thread_self()->ring;
    if (ring->process && ring->busy) {
        if (!writer_is_gone(ring->busy, stack_pointer)) {
            if (loss >= 0)
                ring_count_loss(ring, loss);
            return NULL;
        }
        recover(ring);
    }
    if (!ring_is_usable(ring))
        return start(stack_pointer, loss);
    ring->busy = stack_pointer | BUSY_IN_SLOW_PATH;
    atomic_signal_fence(memory_order_seq_cst);
    return ring;
}

void thread_abandon_event(void) {
    struct thread *self = thread_self();
    self->starting = 0;
    if (self->ring->process && self->ring->busy) {
        recover(self->ring);
        self->ring->busy = 0;
    }
}

void thread_leave(struct ring *ring) {
    struct thread *self = thread_self();
    if (self->ended && stack_depth(ring->stack) == 0) {
        release_ring(ring);
        return;
    }
    uint32_t now_ms = LOAD(&ring->reserved) ? self->looked_ms : (uint32_t)system_coarse_ms();
    if (now_ms - self->looked_ms >= HOUSEKEEPING_MS) {
        self->looked_ms = now_ms;
        keep_house(ring);
    }
    zone_stack_wrap_handles(ring->stack);
    /* An exiting thread stays on the slow path, which gives the ring back after its last zone ends.
     * So does a thread whose arena has been abandoned, since the slow path joins a daemon again. */
    if (!self->ended && ring->process == connection_current())
        ring_settle(ring);
    thread_leave_fast(ring);
}

void thread_name_all(struct ring *ring) {
    struct pool *rings = &ring->process->rings;
    for (uint32_t i = 0; i < LOAD(&rings->used) && i < THREADS_NAMED_AT_EXIT; i++) {
        struct ring *other = pool_at(rings, i);
        pid_t tid = LOAD(&other->tid);
        if (other == ring || !tid)
            continue;
        char path[64], name[32];
        stpcpy(folder_append_number(stpcpy(path, "/proc/self/task/"), (unsigned)tid), "/comm");
        size_t length = system_read_file(path, name, sizeof(name));
        if (length > 1) {
            name[length - 1] = '\0';
            write_name(ring, LOAD(&other->track), name, false);
        }
    }
    read_kernel_name(ring);
    thread_catch_up(ring);
}
