#include "export/tracy/names.h"

#include "base/map.h"

#include <inttypes.h>

/* The viewer crashes past 32,767 locations. The last few are kept for names to share. */
enum { MAX_NAMED_LOCATIONS = 30000, MAX_LOCATIONS = 32000 };

// clang-format off
enum { QUERY_STRING = 1, QUERY_THREAD, QUERY_LOCATION, QUERY_PLOT, QUERY_FRAME_SET, QUERY_FIBER = 7,
       QUERY_THREAD_ON_CPU, QUERY_ADDRESS = 10, QUERY_SYMBOL, QUERY_CODE, QUERY_SOURCE };
// clang-format on

struct location {
    uint32_t name, function, file; /* keys of texts */
    uint32_t line, color;
};

/* What the viewer will ask for: a text by its key, or a stack's frame by its address. */
struct name_entry {
    bool was_asked, has_ended; /* it is freed once it was asked for and its process has ended */
    bool is_symbol;            /* it stands for its function, in later processes too */
    struct site frame;         /* whose category is the module */
    const char *program;       /* the name of a text's process */
    char text[];
};

struct known_process {
    int64_t id;
    struct bytes locations; /* 16-bit keys by site, 0 until needed */
    GArray *keys;           /* of its own entries */
    GHashTable *distinct_names;
};

struct tracy_names {
    struct tracy_wire *wire;
    GHashTable *entries;   /* by key; an address is a key past 32 bits */
    GHashTable *text_keys; /* of the texts that last */
    uint32_t last_key;     /* 0 means none */
    struct location locations[MAX_LOCATIONS + 1];
    GHashTable *location_keys;
    GHashTable *processes;        /* by id */
    struct known_process *recent; /* saves most zones a look-up */
    GHashTable *symbols; /* the first address in each function, by its name's and its file's keys */
};

static guint location_hash(gconstpointer data) {
    const struct location *location = data;
    return map_hash(
        GSIZE_TO_POINTER(map_pair(location->name, location->line) + location->function));
}

static gboolean location_equal(gconstpointer a, gconstpointer b) {
    return memcmp(a, b, sizeof(struct location)) == 0;
}

static void known_process_free(void *data) {
    struct known_process *known = data;
    bytes_clear(&known->locations);
    g_array_unref(known->keys);
    g_hash_table_unref(known->distinct_names);
    g_free(known);
}

static struct known_process *know_process(struct tracy_names *names,
                                          const struct timeline_process *owner) {
    int64_t id = owner->process->id;
    if (G_LIKELY(names->recent && names->recent->id == id))
        return names->recent;
    struct known_process *known = map_ensure(names->processes, (uint64_t)id, sizeof(*known));
    if (!known->keys)
        *known = (struct known_process){
            .id = id,
            .keys = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
            .distinct_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return names->recent = known;
}

static void free_if_done(struct tracy_names *names, uint64_t key, const struct name_entry *entry) {
    if (entry->was_asked && entry->has_ended && !entry->is_symbol)
        map_remove(names->entries, key);
}

void tracy_names_forget(struct tracy_names *names, const struct process *process) {
    const struct known_process *known = map_get(names->processes, (uint64_t)process->id);
    if (!known)
        return;
    ARRAY_FOR_EACH(const uint64_t, key, known->keys) {
        struct name_entry *entry = map_get(names->entries, *key);
        entry->has_ended = true;
        free_if_done(names, *key, entry);
    }
    names->recent = NULL;
    map_remove(names->processes, (uint64_t)process->id);
}

static struct name_entry *add_entry(struct tracy_names *names, uint64_t key, const char *text) {
    size_t size = strlen(text) + 1;
    struct name_entry *entry = map_ensure(names->entries, key, sizeof(*entry) + size);
    memcpy(entry->text, text, size);
    return entry;
}

static const char *text_of(const struct tracy_names *names, uint64_t key) {
    const struct name_entry *entry = map_get(names->entries, key);
    return entry ? entry->text : "";
}

uint32_t tracy_text_key(struct tracy_names *names, const char *text) {
    uint32_t key = GPOINTER_TO_UINT(g_hash_table_lookup(names->text_keys, text));
    if (!key) {
        key = ++names->last_key;
        g_hash_table_insert(names->text_keys, add_entry(names, key, text)->text,
                            GUINT_TO_POINTER(key));
    }
    return key;
}

static const char *keep(struct tracy_names *names, const char *text) {
    return text_of(names, tracy_text_key(names, text));
}

uint32_t tracy_own_text_key(struct tracy_names *names, const struct timeline_process *owner,
                            const char *text) {
    const char *program = keep(names, owner->process->name);
    uint64_t key = ++names->last_key;
    add_entry(names, key, text)->program = program;
    g_array_append_val(know_process(names, owner)->keys, key);
    return (uint32_t)key;
}

char *tracy_whole_name(const struct timeline_process *owner, const char *name) {
    const struct process *process = owner->process;
    return g_hash_table_size(process->catalog->processes_by_id) > 1
               ? g_strdup_printf("%s[%" PRId64 "]/%s", process->name, owner->pid, name)
               : g_strdup(name);
}

/* No two processes of an export have the same pid, so only names within one can be equal. */
uint32_t tracy_name_key(struct tracy_names *names, const struct timeline_process *owner,
                        const char *name, bool distinct) {
    GHashTable *taken = know_process(names, owner)->distinct_names;
    g_autofree char *plain = tracy_whole_name(owner, name);
    g_autoptr(GString) whole = g_string_new(plain);
    for (int twin = 2; distinct && g_hash_table_contains(taken, whole->str); twin++)
        g_string_printf(whole, "%s (%d)", plain, twin);
    if (distinct)
        g_hash_table_add(taken, g_strdup(whole->str));
    return tracy_own_text_key(names, owner, whole->str);
}

/* Returns 0 if it is new and there are @most already. */
static uint16_t find_location(struct tracy_names *names, struct location location, guint most) {
    const struct location *known = g_hash_table_lookup(names->location_keys, &location);
    guint count = g_hash_table_size(names->location_keys);
    if (known || count >= most)
        return known ? (uint16_t)(known - names->locations) : 0;
    names->locations[count + 1] = location;
    g_hash_table_add(names->location_keys, &names->locations[count + 1]);
    return (uint16_t)(count + 1);
}

uint16_t tracy_place_key(struct tracy_names *names, const struct site *site) {
    bool has_room = g_hash_table_size(names->location_keys) < MAX_NAMED_LOCATIONS;
    struct location location = {
        has_room ? tracy_text_key(names, site->name)
                 : GPOINTER_TO_UINT(g_hash_table_lookup(names->text_keys, site->name)),
        tracy_text_key(names, site->function), tracy_text_key(names, site->file), site->line,
        site->color};
    uint16_t key = location.name ? find_location(names, location, MAX_NAMED_LOCATIONS) : 0;
    if (key)
        return key;
    location.name = tracy_text_key(names, "(other names)");
    if (!(key = find_location(names, location, MAX_LOCATIONS - 1))) {
        uint32_t none = tracy_text_key(names, "");
        key = find_location(names, (struct location){location.name, none, none}, MAX_LOCATIONS);
    }
    return key | TRACY_LOCATION_IS_SHARED;
}

uint16_t tracy_location_key(struct tracy_names *names, const struct timeline_process *owner,
                            const struct site *site) {
    struct bytes *cache = &know_process(names, owner)->locations;
    while (G_UNLIKELY(cache->length <= site->id * sizeof(uint16_t)))
        bytes_add(cache, &(uint16_t){0}, sizeof(uint16_t));
    uint16_t *key = (uint16_t *)cache->data + site->id;
    if (G_UNLIKELY(!*key))
        *key = tracy_place_key(names, site);
    return *key;
}

static void add_frame(struct tracy_names *names, const struct timeline_process *owner,
                      uint64_t address, struct site frame) {
    add_entry(names, address, "")->frame = (struct site){.line = frame.line,
                                                         .name = keep(names, frame.name),
                                                         .file = keep(names, frame.file),
                                                         .category = keep(names, frame.category)};
    g_array_append_val(know_process(names, owner)->keys, address);
}

static struct site site_of_frame(const struct stack_frame *frame) {
    return (struct site){
        .line = frame->line, .name = frame->name, .file = frame->file, .category = frame->module};
}

/* An address is the process's number, and a frame's number with this bit if it is no sample's. */
#define FRAME_OF_EVENT (UINT32_C(1) << 31)

void tracy_put_call_stack(struct tracy_names *names, const struct timeline_process *owner,
                          const struct call_stack *stack) {
    uint64_t addresses[TRACY_DEEPEST_STACK];
    size_t count = 0;
    for (; stack && count < TRACY_DEEPEST_STACK; stack = stack->callers, count++) {
        addresses[count] = map_pair(owner->number, FRAME_OF_EVENT | stack->frame_number);
        if (!map_get(names->entries, addresses[count]))
            add_frame(names, owner, addresses[count], site_of_frame(stack->frame));
    }
    tracy_put_stack(names->wire, addresses, count);
}

void tracy_put_frames(struct tracy_names *names, const struct timeline_process *owner,
                      struct sample_cursor *samples, const struct sample *sample) {
    uint64_t addresses[TRACY_DEEPEST_STACK];
    size_t count = MIN(sample->n_frames, (size_t)TRACY_DEEPEST_STACK);
    for (size_t i = 0; i < count; i++) {
        addresses[i] = map_pair(owner->number, TRACE_MAX_SITES + 1 + sample->frames[i]);
        if (map_get(names->entries, addresses[i]))
            continue;
        const struct stack_frame *frame =
            sample_cursor_frame(samples, owner->process, sample->frames[i]);
        add_frame(names, owner, addresses[i], site_of_frame(frame));
    }
    tracy_put_stack(names->wire, addresses, count);
}

/* The viewer may ask for an address again, and keeps the first answer. */
static const struct site *site_at(const struct tracy_names *names, uint64_t address) {
    static const struct site unknown = {0, 0, 0, "", "", "", "", ""};
    const struct name_entry *entry = map_get(names->entries, address);
    return entry && entry->frame.name ? &entry->frame : &unknown;
}

/* The viewer adds up samples by symbol, so a function's lines must share one. */
static uint64_t symbol_at(struct tracy_names *names, uint64_t address) {
    const struct site *site = site_at(names, address);
    uint64_t function =
        map_pair(tracy_text_key(names, site->name), tracy_text_key(names, site->file));
    if (map_get(names->symbols, function))
        return GPOINTER_TO_SIZE(map_get(names->symbols, function));
    map_set(names->symbols, function, GSIZE_TO_POINTER(address));
    struct name_entry *entry = map_get(names->entries, address);
    if (entry)
        entry->is_symbol = true;
    return address;
}

static void answer_address(struct tracy_names *names, uint64_t address) {
    struct tracy_wire *wire = names->wire;
    const struct site *site = site_at(names, address);
    tracy_put_text(wire, TRACY_FIRST_TEXT, site->category);
    tracy_put_item(wire, TRACY_FRAMES_AT_ADDRESS);
    tracy_put(wire, address, 8);
    tracy_put(wire, 1, 1);
    tracy_put_text(wire, TRACY_FIRST_TEXT, site->name);
    tracy_put_text(wire, TRACY_SECOND_TEXT, site->file[0] ? site->file : "[unknown]");
    tracy_put_item(wire, TRACY_STACK_FRAME);
    tracy_put(wire, site->line, 4);
    tracy_put(wire, symbol_at(names, address), 8);
    tracy_put(wire, 0, 4); /* the symbol's length */
}

static void answer_symbol(struct tracy_names *names, uint64_t address) {
    const struct site *site = site_at(names, address);
    tracy_put_text(names->wire, TRACY_FIRST_TEXT, site->file[0] ? site->file : "[unknown]");
    tracy_put_item(names->wire, TRACY_SYMBOL);
    tracy_put(names->wire, site->line, 4);
    tracy_put(names->wire, address, 8);
}

static void answer_location(struct tracy_names *names, uint64_t key) {
    const struct location *location = &names->locations[key <= MAX_LOCATIONS ? key : 0];
    tracy_put_item(names->wire, TRACY_LOCATION);
    tracy_put(names->wire, location->name, 8);
    tracy_put(names->wire, location->function, 8);
    tracy_put(names->wire, location->file, 8);
    tracy_put(names->wire, location->line, 4);
    tracy_put(names->wire, location->color, 3);
}

/* The view of the CPUs asks for names by itself. */
static void answer_thread_on_cpu(struct tracy_names *names, uint64_t key) {
    const struct name_entry *entry = map_get(names->entries, key);
    tracy_put_keyed_text(names->wire, TRACY_CPU_THREAD_NAME, key, text_of(names, key));
    tracy_put_keyed_text(names->wire, TRACY_CPU_PROGRAM_NAME, key,
                         entry && entry->program ? entry->program : "");
}

static void note_asked(struct tracy_names *names, uint64_t key) {
    struct name_entry *entry = map_get(names->entries, key);
    if (!entry)
        return;
    entry->was_asked = true;
    free_if_done(names, key, entry);
}

/* Source files are never sent, because whoever connects could ask for any file. */
static void answer(void *data, const struct tracy_query *query) {
    static const enum tracy_item replies[] = {[QUERY_STRING] = TRACY_STRING,
                                              [QUERY_THREAD] = TRACY_THREAD_NAME,
                                              [QUERY_PLOT] = TRACY_PLOT_NAME,
                                              [QUERY_FRAME_SET] = TRACY_FRAME_NAME,
                                              [QUERY_FIBER] = TRACY_FIBER_NAME};
    struct tracy_names *names = data;
    uint64_t key = query->key;
    if (query->type < G_N_ELEMENTS(replies) && replies[query->type]) {
        tracy_put_keyed_text(names->wire, replies[query->type], key, text_of(names, key));
        return note_asked(names, key);
    }
    switch (query->type) {
    case QUERY_LOCATION:
        return answer_location(names, key);
    case QUERY_THREAD_ON_CPU:
        return answer_thread_on_cpu(names, key);
    case QUERY_ADDRESS:
        answer_address(names, key);
        return note_asked(names, key);
    case QUERY_SYMBOL:
        return answer_symbol(names, key);
    case QUERY_CODE:
        return tracy_put_item(names->wire, TRACY_NO_CODE);
    case QUERY_SOURCE:
        tracy_put_item(names->wire, TRACY_NO_SOURCE);
        return tracy_put(names->wire, key, 4);
    default:
        return tracy_put_item(names->wire, TRACY_NOTHING);
    }
}

struct tracy_names *tracy_names_new(struct tracy_wire *wire) {
    struct tracy_names *names = g_new0(struct tracy_names, 1);
    names->wire = wire;
    names->entries = map_new(g_free);
    names->text_keys = g_hash_table_new(g_str_hash, g_str_equal);
    names->location_keys = g_hash_table_new(location_hash, location_equal);
    names->processes = map_new(known_process_free);
    names->symbols = map_new(NULL);
    wire->answer = answer;
    wire->data = names;
    return names;
}

void tracy_names_free(struct tracy_names *names) {
    g_hash_table_unref(names->symbols);
    g_hash_table_unref(names->processes);
    g_hash_table_unref(names->location_keys);
    g_hash_table_unref(names->text_keys);
    g_hash_table_unref(names->entries);
    g_free(names);
}
