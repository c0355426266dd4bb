#include "import/common/sorter.h"

#include "base/bytes.h"
#include "base/heap.h"
#include "base/map.h"

#include <errno.h>
#include <fcntl.h>

enum { RADIX_BITS = 11, RADIX = 1 << RADIX_BITS, WRITE_BYTES = 256 << 10, READ_BYTES = 32 << 10 };

/* Where an event lies in the sorter's memory. */
struct sort_entry {
    int64_t time;
    size_t offset;
};

struct sorted_run {
    int64_t next, end; /* in the spill file */
    struct bytes buffer;
    size_t used;
    const struct import_event *head; /* the run's next event, in the buffer */
};

struct sorter {
    struct spill *spill;
    sorter_tie_breaker *break_tie;
    void *data;
    struct bytes events, entries;
    int64_t count;
    GPtrArray *runs; /* while reading, a heap */
    bool is_reading;
    size_t next_entry;
};

struct spill *spill_new(size_t memory) {
    return g_memdup2(&(struct spill){.memory = memory, .fd = -1}, sizeof(struct spill));
}

void spill_free(struct spill *spill) {
    if (spill)
        close_cleanup(&spill->fd);
    g_free(spill);
}

/* Not /tmp, which is often memory. */
static const char *spill_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && folder[0] ? folder : "/var/tmp";
}

int spill_check(const struct spill *spill, struct error *err) {
    if (!spill->failure)
        return 0;
    return error_set(err, -spill->failure,
                     "cannot use %s for sorting: %s; set TMPDIR to a folder with room",
                     spill_folder(), g_strerror(spill->failure));
}

/* Empties @bytes. */
static void spill_write(struct spill *spill, struct bytes *bytes) {
    if (spill->fd < 0 && !spill->failure) {
        g_autofree char *path = g_build_filename(spill_folder(), "profd-import-XXXXXX", NULL);
        if ((spill->fd = mkostemp(path, O_CLOEXEC)) < 0 || unlink(path) != 0)
            spill->failure = errno;
    }
    for (size_t done = 0; done < bytes->length && !spill->failure;) {
        ssize_t written = write(spill->fd, bytes->data + done, bytes->length - done);
        if (written < 0)
            spill->failure = errno;
        done += (size_t)written;
    }
    spill->length += (int64_t)bytes->length;
    bytes->length = 0;
}

static void sorted_run_free(void *data) {
    struct sorted_run *run = data;
    bytes_clear(&run->buffer);
    g_free(run);
}

struct sorter *sorter_new(struct spill *spill, sorter_tie_breaker *break_tie, void *data) {
    struct sorter *sorter = g_new(struct sorter, 1);
    *sorter = (struct sorter){spill, break_tie, data,
                              .runs = g_ptr_array_new_with_free_func(sorted_run_free)};
    return sorter;
}

void sorter_free(struct sorter *sorter) {
    if (!sorter)
        return;
    bytes_clear(&sorter->events);
    bytes_clear(&sorter->entries);
    g_ptr_array_unref(sorter->runs);
    g_free(sorter);
}

static size_t entry_count(const struct sorter *sorter) {
    return sorter->entries.length / sizeof(struct sort_entry);
}

static const struct import_event *event_at(const struct sorter *sorter,
                                           const struct sort_entry *entry) {
    return (const void *)(sorter->events.data + entry->offset);
}

/* In sorted order the events are scattered over memory, so each is prefetched a little ahead. */
static const struct import_event *sorted_event(const struct sorter *sorter, size_t index) {
    enum { AHEAD = 12 };
    const struct sort_entry *entries = (const void *)sorter->entries.data;
    if (index + AHEAD < entry_count(sorter)) {
        __builtin_prefetch(event_at(sorter, &entries[index + AHEAD]));
        __builtin_prefetch(event_at(sorter, &entries[index + AHEAD]) + 1);
    }
    return event_at(sorter, &entries[index]);
}

static int compare_times(const void *first, const void *second) {
    const struct sort_entry *a = first, *b = second;
    return (a->time > b->time) - (a->time < b->time);
}

static void sort_by_radix(struct sort_entry *entries, size_t count) {
    int64_t first = entries[0].time, last = first;
    bool in_order = true;
    for (size_t i = 1; i < count; i++) {
        in_order &= entries[i].time >= last;
        first = MIN(first, entries[i].time);
        last = MAX(last, entries[i].time);
    }
    if (in_order)
        return;
    g_autofree struct sort_entry *spare = g_new(struct sort_entry, count);
    struct sort_entry *from = entries, *to = spare;
    for (int shift = 0; shift < 64 && (uint64_t)(last - first) >> shift; shift += RADIX_BITS) {
        size_t places[RADIX + 1] = {0};
        for (size_t i = 0; i < count; i++)
            places[((uint64_t)(from[i].time - first) >> shift) % RADIX + 1]++;
        for (size_t digit = 1; digit < RADIX; digit++)
            places[digit] += places[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[places[((uint64_t)(from[i].time - first) >> shift) % RADIX]++] = from[i];
        struct sort_entry *filled = to;
        to = from;
        from = filled;
    }
    memmove(entries, from, count * sizeof(*entries));
}

static int compare_tied(const void *a, const void *b, void *data) {
    const struct sorter *sorter = data;
    return sorter->break_tie(event_at(sorter, a), event_at(sorter, b), sorter->data);
}

static void sort_memory(struct sorter *sorter) {
    struct sort_entry *entries = (void *)sorter->entries.data;
    size_t count = entry_count(sorter);
    if (count >= RADIX / 8)
        sort_by_radix(entries, count);
    else if (count > 1)
        qsort(entries, count, sizeof(*entries), compare_times);
    for (size_t start = 0, end; start < count; start = end) {
        for (end = start + 1; end < count && entries[end].time == entries[start].time;)
            end++;
        if (end - start > 1)
            qsort_r(entries + start, end - start, sizeof(*entries), compare_tied, sorter);
    }
}

static void write_run(struct sorter *sorter) {
    if (entry_count(sorter) == 0)
        return;
    sort_memory(sorter);
    struct sorted_run *run = g_new0(struct sorted_run, 1);
    run->next = sorter->spill->length;
    CLEANUP(bytes_clear) struct bytes out = {0};
    for (size_t i = 0; i < entry_count(sorter); i++) {
        const struct import_event *event = sorted_event(sorter, i);
        import_event_append(&out, event, import_event_text(event));
        if (out.length >= WRITE_BYTES)
            spill_write(sorter->spill, &out);
    }
    spill_write(sorter->spill, &out);
    run->end = sorter->spill->length;
    g_ptr_array_add(sorter->runs, run);
    sorter->events.length = sorter->entries.length = 0;
}

void sorter_add(struct sorter *sorter, const struct import_event *event, const char *text) {
    /* Sorting takes a second copy of the entries. */
    if (sorter->events.length + import_event_size(event) + 2 * sorter->entries.length >
        sorter->spill->memory)
        write_run(sorter);
    bytes_add(&sorter->entries, &(struct sort_entry){event->time, sorter->events.length},
              sizeof(struct sort_entry));
    import_event_append(&sorter->events, event, text);
    sorter->count++;
}

void sorter_flush(struct sorter *sorter) {
    write_run(sorter);
    bytes_clear(&sorter->events);
    bytes_clear(&sorter->entries);
}

/* The run's next @wanted bytes. */
static const void *run_bytes(struct spill *spill, struct sorted_run *run, size_t wanted) {
    struct bytes *buffer = &run->buffer;
    if (buffer->length - run->used < wanted && run->next < run->end) {
        buffer->length -= run->used;
        if (buffer->length)
            memmove(buffer->data, buffer->data + run->used, buffer->length);
        run->used = 0;
        size_t more = MIN(MAX(wanted, READ_BYTES), (size_t)(run->end - run->next));
        errno = EIO;
        if (pread(spill->fd, bytes_reserve(buffer, more), more, run->next) != (ssize_t)more)
            spill->failure = errno;
        buffer->length += more;
        run->next += (int64_t)more;
    }
    return buffer->data + run->used;
}

/* Returns false at the run's end. */
static bool run_advance(struct spill *spill, struct sorted_run *run) {
    if (spill->failure || (run->next == run->end && run->used == run->buffer.length))
        return false;
    const struct import_event *head = run_bytes(spill, run, sizeof(*head));
    if (spill->failure)
        return false;
    run->head = run_bytes(spill, run, import_event_size(head));
    run->used += import_event_size(run->head);
    return !spill->failure;
}

static const struct import_event *run_head(const struct sorted_run *run) {
    return run->head;
}

static bool run_is_before(const void *a, const void *b, const void *data) {
    const struct sorter *sorter = data;
    const struct import_event *first = run_head(a), *second = run_head(b);
    return first->time != second->time ? first->time < second->time
                                       : sorter->break_tie(first, second, sorter->data) < 0;
}

static void start_reading(struct sorter *sorter) {
    sorter->is_reading = true;
    if (sorter->runs->len == 0) {
        sort_memory(sorter);
        return;
    }
    sorter_flush(sorter);
    for (guint i = sorter->runs->len; i-- > 0;)
        if (!run_advance(sorter->spill, sorter->runs->pdata[i]))
            g_ptr_array_remove_index_fast(sorter->runs, i);
    for (guint i = sorter->runs->len / 2; i-- > 0;)
        heap_sift_down(sorter->runs, i, run_is_before, sorter);
}

const struct import_event *sorter_next(struct sorter *sorter) {
    GPtrArray *heap = sorter->runs;
    if (!sorter->is_reading) {
        start_reading(sorter);
    } else if (heap->len > 0) {
        if (!run_advance(sorter->spill, heap->pdata[0]))
            g_ptr_array_remove_index_fast(heap, 0);
        heap_sift_down(heap, 0, run_is_before, sorter);
    }
    if (heap->len > 0)
        return run_head(heap->pdata[0]);
    return sorter->next_entry < entry_count(sorter) ? sorted_event(sorter, sorter->next_entry++)
                                                    : NULL;
}

int64_t sorter_count(const struct sorter *sorter) {
    return sorter->count;
}
