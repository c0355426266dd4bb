#include "client/core/connect/modules.h"

#include "client/core/connect/debug_files.h"
#include "client/core/connect/hello.h"
#include "client/core/connect/loaded_file.h"
#include "client/core/process/names.h"
#include "client/core/system/loaded_module.h"
#include "client/support/hash.h"
#include "profd/function.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ADDRESS_UNLOADABLE (UINT64_C(1) << 63)
#define ADDRESS_RETURN (UINT64_C(1) << 62)
#define ADDRESS_OF_SITE (UINT64_C(1) << 61)

/* Return addresses go into a small table until that is full, so that most programs never map the
 * large one. */
enum { FIRST_RETURN_SLOTS = 1 << 13, MODULE_KEY_SHIFT = 48 };

struct module {
    _Atomic uint32_t id; /* set last */
    uintptr_t start, end;
    uint64_t fingerprint;
    bool permanent;
};

/* Takes over @fd. */
static void send_module(struct process *process, uint32_t id, int fd) {
    /* The daemon cuts off a process that sends it anything but an ELF file. */
    char magic[SELFMAG];
    bool is_elf = fd >= 0 && syscall(SYS_pread64, fd, magic, SELFMAG, 0L) == SELFMAG &&
                  memcmp(magic, ELFMAG, SELFMAG) == 0;
    /* The daemon names functions as soon as it has the module, so send the debug files first. */
    if (is_elf && debug_files_send(process, id, fd))
        hello_notify(process, id, fd);
    system_close(fd);
}

/* This and append_module() are not inlined, so that their paths leave the stack before sending. */
static __attribute__((noinline)) int reopen_module(struct process *process,
                                                   const struct module *module) {
    struct loaded_file file;
    struct dl_find_object object;
    /* Any other module may be unloaded by another thread while its memory is being read. */
    if (module->permanent && _dl_find_object((void *)(module->end - 1), &object) == 0) {
        loaded_file_open(&file, &object);
        return file.fd;
    }
    const struct arena_site *site = names_at(process, LOAD(&module->id));
    *(char *)mempcpy(file.path, site + 1, site->lengths[SITE_NAME]) = '\0';
    return system_open(file.path);
}

void modules_send_all(struct process *process) {
    struct module *table = tables_find(&process->tables, TABLE_MODULES);
    for (uint32_t i = 0; table && i < LOAD(&process->modules_used) && i < ARENA_MAX_MODULES; i++)
        if (atomic_load(&table[i].id))
            send_module(process, LOAD(&table[i].id), reopen_module(process, &table[i]));
}

/* Sets *@fd to the module's file, or to -1. */
static __attribute__((noinline)) uint32_t
append_module(struct process *process, const struct dl_find_object *object, int *fd) {
    struct loaded_file file;
    loaded_file_open(&file, object);
    *fd = file.fd;
    struct site_draft draft = {.head = {.kind = ARENA_SITE_MODULE, .address = file.modified_ns}};
    struct build_id build_id = loaded_module_build_id(object);
    site_draft_set(&draft, SITE_NAME, file.path, strlen(file.path));
    site_draft_set(&draft, SITE_FUNCTION, build_id.bytes, build_id.length);
    return names_append(process, &draft);
}

/* Returns the module's place in the table, or -1. */
static int find_module(struct process *process, struct module *table,
                       const struct dl_find_object *object) {
    uintptr_t start = (uintptr_t)object->dlfo_map_start, end = (uintptr_t)object->dlfo_map_end;
    uint64_t fingerprint = loaded_module_fingerprint(object).hash;
    uint32_t used = atomic_load(&process->modules_used);
    for (uint32_t i = 0; i < used && i < ARENA_MAX_MODULES; i++)
        if (atomic_load_explicit(&table[i].id, memory_order_acquire) && table[i].start == start &&
            table[i].end == end && table[i].fingerprint == fingerprint)
            return (int)i;
    int fd = -1;
    uint32_t id = used < ARENA_MAX_MODULES ? append_module(process, object, &fd) : 0;
    uint32_t place = id ? atomic_fetch_add(&process->modules_used, 1) : ARENA_MAX_MODULES;
    if (place >= ARENA_MAX_MODULES) {
        system_close(fd);
        return -1;
    }
    table[place].start = start;
    table[place].end = end;
    table[place].fingerprint = fingerprint;
    table[place].permanent = loaded_module_is_permanent(object);
    atomic_store(&table[place].id, id);
    send_module(process, id, fd);
    return (int)place;
}

/* The exchanges in these two fail if another thread was first, or has dropped the function. */
bool modules_refresh(const struct process *process, struct address_slot *slot) {
    uint64_t state = atomic_load_explicit(&slot->state, memory_order_acquire);
    if (state && !state_is_current(process, state) && !state_is_dropped(state))
        atomic_compare_exchange_strong(&slot->state, &state,
                                       names_state_of(process, state & SITE_STATE_ID_MASK));
    return state;
}

static struct address_slot *fill_slot(const struct process *process, struct address_slot *slot,
                                      uint32_t id, unsigned flags) {
    uint64_t state = flags & PROFD_FUNCTION_LEFT_OUT ? STATE_SILENT | SITE_STATE_OFF | id
                                                     : names_state_of(process, id);
    atomic_compare_exchange_strong(&slot->state, &(uint64_t){0}, state);
    return slot;
}

static struct module *module_table(struct process *process) {
    return tables_get(&process->tables, TABLE_MODULES, ARENA_MAX_MODULES * sizeof(struct module));
}

static size_t slots_of(enum table which) {
    return which == TABLE_FIRST_RETURNS ? FIRST_RETURN_SLOTS
           : which == TABLE_VARIABLES   ? VARIABLE_SLOTS
                                        : ADDRESS_SLOTS;
}

static struct address_slot *address_table(struct process *process, enum table which) {
    return tables_get(&process->tables, which, slots_of(which) * sizeof(struct address_slot));
}

bool modules_reserve(struct process *process) {
    return module_table(process) && address_table(process, TABLE_FIRST_RETURNS);
}

/* Adds the key if it is new. Returns NULL if the table is then three quarters full. */
static struct address_slot *find_slot(struct process *process, enum table which, uintptr_t address,
                                      uint64_t key) {
    struct address_slot *slots = address_table(process, which);
    _Atomic uint32_t *used = which == TABLE_FIRST_RETURNS ? &process->first_returns_seen
                             : which == TABLE_VARIABLES   ? &process->variables_seen
                                                          : &process->functions_seen;
    for (size_t at = address_home(address); slots; at++) {
        struct address_slot *slot = &slots[at & (slots_of(which) - 1)];
        uint64_t seen = LOAD(&slot->key);
        if (!seen && LOAD(used) >= slots_of(which) / 4 * 3)
            break;
        if (!seen && atomic_compare_exchange_strong(&slot->key, &seen, key)) {
            atomic_fetch_add(used, 1);
            return slot;
        }
        if (seen == key)
            return slot;
    }
    return NULL;
}

struct address_slot *modules_slot_for_site(struct process *process, uint32_t id, unsigned flags) {
    struct address_slot *slot =
        find_slot(process, TABLE_ADDRESSES, hash_word(id, 0), ADDRESS_OF_SITE | id);
    return !slot || modules_refresh(process, slot) ? slot : fill_slot(process, slot, id, flags);
}

struct address_slot *modules_find_slot(struct process *process, uintptr_t address,
                                       enum arena_site_kind kind, unsigned flags) {
    struct module *modules = module_table(process);
    if (!modules)
        return NULL;
    struct dl_find_object object;
    int module = _dl_find_object((void *)address, &object) == 0
                     ? find_module(process, modules, &object)
                     : -1;
    uint64_t key = address | (kind == ARENA_SITE_RETURN ? ADDRESS_RETURN : 0);
    if (module < 0 || !modules[module].permanent)
        key |= ADDRESS_UNLOADABLE | (uint64_t)(module + 1) << MODULE_KEY_SHIFT;

    struct address_slot *slot =
        kind == ARENA_SITE_RETURN ? find_slot(process, TABLE_FIRST_RETURNS, address, key) : NULL;
    enum table table = kind == ARENA_SITE_VARIABLE ? TABLE_VARIABLES : TABLE_ADDRESSES;
    if (!slot && !(slot = find_slot(process, table, address, key)))
        return NULL;
    if (modules_refresh(process, slot))
        return slot;
    struct site_draft draft = {.head = {.kind = kind,
                                        .switched_off = (flags & PROFD_FUNCTION_OFF) != 0,
                                        .address = address}};
    if (module >= 0) {
        draft.head.module = LOAD(&modules[module].id);
        draft.head.address -= object.dlfo_link_map->l_addr;
    }
    uint32_t id = names_append(process, &draft);
    return id ? fill_slot(process, slot, id, flags) : NULL;
}
