#include "client/patch/return_stubs.h"

#include "client/core/unwind/eh_frame.h"

#include <assert.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static_assert(sizeof(struct return_row) == RETURN_STUB_BYTES, "the stubs find their rows so");

/* The sampler's copy. Forked children write to it too, so it never decides where a return goes. */
static struct return_row *shared_rows;

static void share_table(const char *path) {
    /* The file only grows until the run ends, and a build may start thousands of processes. */
    enum { MAX_SHARED_BYTES = 256 << 20 };
    /* Once `profctl record` has ended, the path may lead to another process's file. */
    struct stat status;
    if (stat(path, &status) != 0 || status.st_size != RETURN_STUBS_FILE_BYTES ||
        status.st_blocks >= MAX_SHARED_BYTES / 512)
        return;
    int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    void *rows = mmap(NULL, RETURN_STUBS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
                      (off_t)(uintptr_t)profd_return_stubs);
    shared_rows = rows == MAP_FAILED ? NULL : rows;
    syscall(SYS_close, fd);
}

bool return_stubs_prepare(const char *shared_path) {
    if (shared_path)
        share_table(shared_path);
    return mmap(return_row_at(0), RETURN_STUBS_BYTES, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

/* A JIT compiler or a garbage collector may look its own return addresses up; such code has no
 * unwind tables. LuaJIT's has, with a personality routine that needs the exact CFA. */
static bool is_compiled_caller(uintptr_t address) {
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) != 0 || !object.dlfo_eh_frame)
        return false;
    struct eh_index index =
        eh_index_from_header((struct eh_reader){0, UINTPTR_MAX}, (uintptr_t)object.dlfo_eh_frame);
    struct eh_function caller;
    /* makecontext() makes a function return to the very start of another. */
    return (eh_index_find(&index, address - 1, &caller) ||
            eh_index_find(&index, address, &caller)) &&
           caller.has_personality == caller.has_handler_table;
}

static bool claim(struct return_row *row, uintptr_t address) {
    uintptr_t seen = 0;
    return atomic_compare_exchange_strong(&row->address, &seen, address) || seen == address;
}

uintptr_t return_stubs_add(uintptr_t address) {
    for (unsigned attempt = 0; address && attempt < RETURN_STUB_PROBES; attempt++) {
        uintptr_t place = return_stubs_probe(address, attempt);
        struct return_row *row = return_row_at(place);
        uintptr_t seen = atomic_load(&row->address);
        if (seen != address &&
            (seen || (shared_rows && !claim(&shared_rows[place], address)) || !claim(row, address)))
            continue;
        if (!atomic_load(&row->landing) && is_compiled_caller(address))
            atomic_store(&row->landing, (uintptr_t)profd_return_stubs + place * RETURN_STUB_BYTES +
                                            RETURN_STUB_LANDING);
        return atomic_load(&row->landing);
    }
    return 0;
}

/* libc's own name for backtrace(). */
int __backtrace(void **addresses, int most);
__attribute__((visibility("default"))) int backtrace(void **addresses, int most);

/* Leaves out this function's frame and the stubs', so that the program sees its usual stack. */
int backtrace(void **addresses, int most) {
    enum { ON_STACK = 258 };
    if (most <= 0)
        return 0;
    void *small[ON_STACK], **all = small;
    size_t room = most < INT32_MAX / 2 ? 2 * (size_t)most + 2 : INT32_MAX;
    if (room > ON_STACK)
        all = mmap(NULL, room * sizeof(*all), PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (all == MAP_FAILED)
        return __backtrace(addresses, most);
    int found = __backtrace(all, (int)room), count = 0;
    for (int i = 1; i < found && count < most; i++)
        if (!return_stubs_hold((uintptr_t)all[i]))
            addresses[count++] = all[i];
    if (all != small)
        munmap(all, room * sizeof(*all));
    return count;
}
