#include "formats/tracy/names.h"

#include "base/map.h"

#include <inttypes.h>

/* The viewer crashes past 32,767 locations. The last few are kept for names to share. */
enum { MOST_NAMED_LOCATIONS = 30000, MOST_LOCATIONS = 32000 };

// clang-format off
enum { QUERY_STRING = 1, QUERY_THREAD, QUERY_LOCATION, QUERY_PLOT, QUERY_FRAME_SET, QUERY_FIBER = 7,
       QUERY_ADDRESS = 10, QUERY_SYMBOL, QUERY_CODE, QUERY_SOURCE };
// clang-format on

struct location {
    uint32_t name, function, file; /* keys of texts */
    uint32_t line, color;
};

struct known_process {
    struct process *process;
    struct bytes locations; /* 16-bit keys by site, 0 until needed */
};

struct tracy_names {
    struct tracy_wire *wire;
    GStringChunk *storage;
    GPtrArray *texts; /* by key */
    GHashTable *text_keys, *distinct_names;
    struct location locations[MOST_LOCATIONS + 1];
    GHashTable *location_keys;
    GHashTable *frames;  /* of samples, by address, as sites whose category is the module */
    GArray *processes;   /* by their number */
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

static uint32_t add_text(struct tracy_names *names, const char *text) {
    g_ptr_array_add(names->texts, g_string_chunk_insert(names->storage, text));
    return names->texts->len - 1;
}

const char *tracy_text_of(const struct tracy_names *names, uint64_t key) {
    return key < names->texts->len ? names->texts->pdata[key] : "";
}

uint32_t tracy_text_key(struct tracy_names *names, const char *text) {
    uint32_t key = GPOINTER_TO_UINT(g_hash_table_lookup(names->text_keys, text));
    if (!key) {
        key = add_text(names, text);
        g_hash_table_insert(names->text_keys, names->texts->pdata[key], GUINT_TO_POINTER(key));
    }
    return key;
}

uint32_t tracy_name_key(struct tracy_names *names, const struct timeline_process *owner,
                        const char *name, bool distinct) {
    const struct process *process = owner->process;
    g_autoptr(GString) whole = g_string_new(NULL);
    if (process->selection->processes->len > 1)
        g_string_printf(whole, "%s[%" PRId64 "]/", process->name, owner->pid);
    size_t length = g_string_append(whole, name)->len;
    for (int twin = 2; distinct && g_hash_table_contains(names->distinct_names, whole->str); twin++)
        g_string_append_printf(g_string_truncate(whole, length), " (%d)", twin);
    uint32_t key = add_text(names, whole->str);
    if (distinct)
        g_hash_table_add(names->distinct_names, names->texts->pdata[key]);
    return key;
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

static uint16_t choose_location(struct tracy_names *names, const struct site *site) {
    bool has_room = g_hash_table_size(names->location_keys) < MOST_NAMED_LOCATIONS;
    struct location location = {
        has_room ? tracy_text_key(names, site->name)
                 : GPOINTER_TO_UINT(g_hash_table_lookup(names->text_keys, site->name)),
        tracy_text_key(names, site->function), tracy_text_key(names, site->file), site->line,
        site->color};
    uint16_t key = location.name ? find_location(names, location, MOST_NAMED_LOCATIONS) : 0;
    if (key)
        return key;
    location.name = tracy_text_key(names, "(other names)");
    if (!(key = find_location(names, location, MOST_LOCATIONS - 1))) {
        uint32_t none = tracy_text_key(names, "");
        key = find_location(names, (struct location){location.name, none, none}, MOST_LOCATIONS);
    }
    return key | TRACY_LOCATION_IS_SHARED;
}

static struct known_process *know_process(struct tracy_names *names,
                                          const struct timeline_process *owner) {
    if (G_UNLIKELY(owner->number >= names->processes->len))
        g_array_set_size(names->processes, owner->number + 1);
    struct known_process *known =
        &g_array_index(names->processes, struct known_process, owner->number);
    known->process = owner->process;
    return known;
}

uint16_t tracy_location_key(struct tracy_names *names, const struct timeline_process *owner,
                            const struct site *site) {
    struct bytes *cache = &know_process(names, owner)->locations;
    while (G_UNLIKELY(cache->length <= site->id * sizeof(uint16_t)))
        bytes_add(cache, &(uint16_t){0}, sizeof(uint16_t));
    uint16_t *key = (uint16_t *)cache->data + site->id;
    if (G_UNLIKELY(!*key))
        *key = choose_location(names, site);
    return *key;
}

/* An address is the process's number and the site. */
void tracy_put_sites(struct tracy_names *names, const struct timeline_process *owner,
                     struct reader sites) {
    uint64_t addresses[TRACY_DEEPEST_STACK];
    size_t count = MIN(reader_left(&sites) / sizeof(uint32_t), (size_t)TRACY_DEEPEST_STACK);
    know_process(names, owner);
    for (size_t i = 0; i < count; i++) {
        uint32_t site;
        memcpy(&site, sites.at + i * sizeof(site), sizeof(site));
        addresses[i] = map_pair(owner->number, site);
    }
    tracy_put_stack(names->wire, addresses, count);
}

static const char *keep(struct tracy_names *names, const char *text) {
    return tracy_text_of(names, tracy_text_key(names, text));
}

/* Their addresses come after those of the sites. */
void tracy_put_frames(struct tracy_names *names, const struct timeline_process *owner,
                      struct samples *samples, const struct sample *sample) {
    uint64_t addresses[TRACY_DEEPEST_STACK];
    size_t count = MIN(sample->n_frames, (size_t)TRACY_DEEPEST_STACK);
    for (size_t i = 0; i < count; i++) {
        addresses[i] = map_pair(owner->number, TRACE_MAX_SITES + 1 + sample->frames[i]);
        struct site *site = map_ensure(names->frames, addresses[i], sizeof(*site));
        if (site->name)
            continue;
        const struct stack_frame *frame = samples_frame(samples, owner->process, sample->frames[i]);
        *site = (struct site){.line = frame->line,
                              .name = keep(names, frame->name),
                              .file = keep(names, frame->file),
                              .category = keep(names, frame->module)};
    }
    tracy_put_stack(names->wire, addresses, count);
}

static struct process *process_at(const struct tracy_names *names, uint64_t address) {
    return address >> 32 < names->processes->len
               ? g_array_index(names->processes, struct known_process, address >> 32).process
               : NULL;
}

static const struct site *site_at(const struct tracy_names *names, uint64_t address) {
    static const struct site unknown = {0, 0, 0, "", "", "", "", ""};
    struct process *process = process_at(names, address);
    const struct site *frame = map_get(names->frames, address);
    return frame ? frame : process ? process_site(process, (uint32_t)address) : &unknown;
}

/* The viewer adds up samples by symbol, so a function's lines must share one. */
static uint64_t symbol_at(struct tracy_names *names, uint64_t address) {
    const struct site *site = site_at(names, address);
    uint64_t function =
        map_pair(tracy_text_key(names, site->name), tracy_text_key(names, site->file));
    if (!map_get(names->symbols, function))
        map_set(names->symbols, function, GSIZE_TO_POINTER(address));
    return GPOINTER_TO_SIZE(map_get(names->symbols, function));
}

static void answer_address(struct tracy_names *names, uint64_t address) {
    struct tracy_wire *wire = names->wire;
    const struct process *process = process_at(names, address);
    const struct site *site = site_at(names, address);
    tracy_put_text(wire, TRACY_FIRST_TEXT,
                   map_get(names->frames, address) ? site->category
                   : process                       ? process->name
                                                   : "");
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
    const struct location *location = &names->locations[key <= MOST_LOCATIONS ? key : 0];
    tracy_put_item(names->wire, TRACY_LOCATION);
    tracy_put(names->wire, location->name, 8);
    tracy_put(names->wire, location->function, 8);
    tracy_put(names->wire, location->file, 8);
    tracy_put(names->wire, location->line, 4);
    tracy_put(names->wire, location->color, 3);
}

/* Files are never sent: whoever connects would choose which. */
static void answer(void *data, const struct tracy_query *query) {
    static const enum tracy_item replies[] = {[QUERY_STRING] = TRACY_STRING,
                                              [QUERY_THREAD] = TRACY_THREAD_NAME,
                                              [QUERY_PLOT] = TRACY_PLOT_NAME,
                                              [QUERY_FRAME_SET] = TRACY_FRAME_NAME,
                                              [QUERY_FIBER] = TRACY_FIBER_NAME};
    struct tracy_names *names = data;
    uint64_t key = query->key;
    if (query->type < G_N_ELEMENTS(replies) && replies[query->type])
        return tracy_put_keyed_text(names->wire, replies[query->type], key,
                                    tracy_text_of(names, key));
    switch (query->type) {
    case QUERY_LOCATION:
        return answer_location(names, key);
    case QUERY_ADDRESS:
        return answer_address(names, key);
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
    names->storage = g_string_chunk_new(64 << 10);
    names->texts = g_ptr_array_new();
    names->text_keys = g_hash_table_new(g_str_hash, g_str_equal);
    names->distinct_names = g_hash_table_new(g_str_hash, g_str_equal);
    names->location_keys = g_hash_table_new(location_hash, location_equal);
    names->processes = g_array_new(FALSE, TRUE, sizeof(struct known_process));
    names->symbols = map_new(NULL);
    names->frames = map_new(g_free);
    add_text(names, ""); /* key 0 means none */
    wire->answer = answer;
    wire->data = names;
    return names;
}

void tracy_names_free(struct tracy_names *names) {
    ARRAY_FOR_EACH(struct known_process, known, names->processes)
        bytes_clear(&known->locations);
    g_array_unref(names->processes);
    g_hash_table_unref(names->frames);
    g_hash_table_unref(names->symbols);
    g_hash_table_unref(names->location_keys);
    g_hash_table_unref(names->distinct_names);
    g_hash_table_unref(names->text_keys);
    g_ptr_array_unref(names->texts);
    g_string_chunk_free(names->storage);
    g_free(names);
}
