#include "sample/code_names.h"

#include "base/map.h"
#include "collect/reader_child.h"

#include <inttypes.h>

/* Past the first, the child starts afresh; past the second, so does what is kept of a build. */
enum { MAX_OPEN_FILES = 128, MAX_PLACES = 1 << 20 };

/* One program or library, of which there may be several copies. */
struct build {
    const struct code_file *file;
    GHashTable *places; /* by offset */
    uint32_t number;    /* in the child, if that is: */
    uint64_t opened_in;
    bool is_unreadable;
};

struct code_names {
    struct frame_writer *frames;
    GHashTable *by_file, *by_build_id, *rules;
    GPtrArray *builds;
    struct reader_child child;
    uint64_t children;
    uint32_t open_files;
    uint8_t reply[CODE_REPLY_BYTES];
};

static void build_free(void *data) {
    g_hash_table_unref(((struct build *)data)->places);
    g_free(data);
}

static GHashTable *table_of_bytes(void) {
    return g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
}

struct code_names *code_names_new(struct frame_writer *frames) {
    struct code_names *names = g_new0(struct code_names, 1);
    names->frames = frames;
    names->by_file = map_new(NULL);
    names->by_build_id = table_of_bytes();
    names->rules = table_of_bytes();
    names->builds = g_ptr_array_new_with_free_func(build_free);
    return names;
}

void code_names_free(struct code_names *names) {
    reader_child_stop(&names->child);
    g_hash_table_unref(names->by_file);
    g_hash_table_unref(names->by_build_id);
    g_hash_table_unref(names->rules);
    g_ptr_array_unref(names->builds);
    g_free(names);
}

/* Returns an empty reply if the child fails. */
static struct reader ask(struct code_names *names, struct build *build, const void *request,
                         size_t length, int fd) {
    ssize_t received = reader_child_send(&names->child, request, length, fd)
                           ? reader_child_receive(&names->child, names->reply, sizeof(names->reply))
                           : -1;
    if (received <= 0) {
        reader_child_stop(&names->child);
        build->is_unreadable = true;
    }
    return reader_of(names->reply, (size_t)MAX(received, 0));
}

/* Returns the build id. */
static struct reader open_build(struct code_names *names, struct build *build) {
    if (names->open_files == MAX_OPEN_FILES)
        reader_child_stop(&names->child);
    if (!names->child.pid) {
        names->children++;
        names->open_files = 0;
        build->is_unreadable =
            !reader_child_start(&names->child, SOCK_SEQPACKET,
                                (char *[]){"profd", SAMPLER_FLAG, CODE_READER_WORD, NULL});
    }
    if (build->is_unreadable)
        return reader_of(NULL, 0);
    build->opened_in = names->children;
    build->number = names->open_files++;
    reader_child_send(&names->child, &(struct code_request){CODE_ROOT}, sizeof(struct code_request),
                      build->file->root_fd);
    CLEANUP(bytes_clear) struct bytes request = {0};
    bytes_add(&request, &(struct code_request){CODE_OPEN}, sizeof(struct code_request));
    bytes_add(&request, build->file->path, strlen(build->file->path));
    struct reader reply = ask(names, build, request.data, request.length, build->file->fd);
    reader_unsigned(&reply);
    return reply;
}

static struct build *find_build(struct code_names *names, const struct code_file *file) {
    struct build *build = g_hash_table_lookup(names->by_file, file);
    if (build)
        return build;
    build = g_new(struct build, 1);
    *build = (struct build){file, map_new(g_free), .is_unreadable = !file || file->fd < 0};
    g_ptr_array_add(names->builds, build);
    struct reader id = build->is_unreadable ? reader_of(NULL, 0) : open_build(names, build);
    if (reader_left(&id)) {
        /* With the size, since a stripped copy has the same id. */
        struct stat status = {0};
        fstat(file->fd, &status);
        GByteArray *both = g_byte_array_append(g_byte_array_new(), id.at, (guint)reader_left(&id));
        g_byte_array_append(both, (const guint8 *)&status.st_size, sizeof(status.st_size));
        g_autoptr(GBytes) key = g_byte_array_free_to_bytes(both);
        if (!g_hash_table_contains(names->by_build_id, key))
            g_hash_table_insert(names->by_build_id, g_bytes_ref(key), build);
        build = g_hash_table_lookup(names->by_build_id, key);
    }
    g_hash_table_insert(names->by_file, (void *)file, build);
    return build;
}

/* The child's word is no better than that of the file that it read. */
static bool is_sound(const struct unwind_rule *rule) {
    bool sound = rule->frame.base < CPU_REGISTERS && rule->count <= CPU_REGISTERS &&
                 rule->return_register < CPU_REGISTERS;
    for (uint8_t i = 0; sound && i < rule->count; i++)
        sound = rule->saved[i].base <= BASE_NONE && rule->saved[i].target < CPU_REGISTERS;
    return sound;
}

/* Returns NULL if there is none. Few are distinct, so each is kept once. */
static const struct unwind_rule *read_rule(struct code_names *names, struct reader *reply) {
    struct reader bytes = reader_take(reply, sizeof(struct unwind_rule));
    g_autoptr(GBytes) rule = g_bytes_new(bytes.at, reader_left(&bytes));
    if (reply->broken || !is_sound(g_bytes_get_data(rule, NULL)))
        return NULL;
    if (!g_hash_table_contains(names->rules, rule))
        g_hash_table_add(names->rules, g_bytes_ref(rule));
    return g_bytes_get_data(g_hash_table_lookup(names->rules, rule), NULL);
}

static char *read_text(struct reader *reply) {
    struct reader text = reader_sized(reply);
    return g_utf8_make_valid((const char *)text.at,
                             (gssize)MIN(reader_left(&text), (size_t)CODE_MAX_TEXT_BYTES));
}

static uint32_t add_stand_in(struct code_names *names, const struct code_file *file,
                             uint64_t offset) {
    const char *path = file ? file->path : "";
    if (path[0] != '/' || g_str_has_prefix(path, "//anon"))
        return frame_writer_add(names->frames, &(struct stack_frame){path[0] == '[' ? path
                                                                     : file ? "(generated code)"
                                                                            : "(unknown)",
                                                                     "", ""});
    g_autofree char *name = g_strdup_printf("%s+0x%" PRIx64, strrchr(path, '/') + 1, offset);
    return frame_writer_add(names->frames, &(struct stack_frame){name, "", path});
}

static struct code_place *describe(struct code_names *names, struct build *build, uint64_t offset) {
    if (!build->is_unreadable && (!names->child.pid || build->opened_in != names->children))
        open_build(names, build);
    struct code_request request = {CODE_DESCRIBE, build->number, offset};
    struct reader reply = build->is_unreadable ? reader_of(NULL, 0)
                                               : ask(names, build, &request, sizeof(request), -1);
    const struct unwind_rule *rule = read_rule(names, &reply);
    uint32_t frames[CODE_MAX_INLINED + 1], count = 0;
    while (reader_left(&reply) && !reply.broken && count < G_N_ELEMENTS(frames)) {
        g_autofree char *name = read_text(&reply);
        g_autofree char *source = read_text(&reply);
        uint32_t line = (uint32_t)reader_unsigned(&reply);
        frames[count++] =
            frame_writer_add(names->frames, &(struct stack_frame){name, source, build->file->path,
                                                                  line, reader_left(&reply) > 0});
    }
    if (count == 0)
        frames[count++] = add_stand_in(names, build->file, offset);
    struct code_place *place = g_malloc(sizeof(*place) + count * sizeof(*frames));
    *place = (struct code_place){rule, count};
    memcpy(place->frames, frames, count * sizeof(*frames));
    return place;
}

const struct code_place *code_names_find(struct code_names *names, const struct code_file *file,
                                         uint64_t offset) {
    struct build *build = find_build(names, file);
    struct code_place *place = map_get(build->places, offset);
    if (place)
        return place;
    if (g_hash_table_size(build->places) == MAX_PLACES)
        g_hash_table_remove_all(build->places);
    map_set(build->places, offset, place = describe(names, build, offset));
    return place;
}
