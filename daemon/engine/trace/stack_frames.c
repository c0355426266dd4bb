#include "trace/stack_frames.h"

#include "base/compress.h"
#include "base/map.h"

enum { BUILD_ID_MAX_DIGITS = 128 };

struct stack_path {
    uint32_t callers, frame;
};

struct frame_writer {
    GHashTable *texts, *frames; /* numbers, by content */
    GHashTable *paths;          /* numbers, by callers and frame */
    uint32_t count, n_paths, taken, texts_taken;
    struct bytes fresh, fresh_paths, fresh_build_ids;
    size_t limit;
    void (*take)(void *data);
    void *data;
};

struct frame_writer *frame_writer_new(void) {
    struct frame_writer *writer = g_new0(struct frame_writer, 1);
    writer->texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    writer->paths = map_new(NULL);
    writer->frames =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    return writer;
}

void frame_writer_free(struct frame_writer *writer) {
    if (!writer)
        return;
    g_hash_table_unref(writer->texts);
    g_hash_table_unref(writer->frames);
    g_hash_table_unref(writer->paths);
    bytes_clear(&writer->fresh);
    bytes_clear(&writer->fresh_paths);
    bytes_clear(&writer->fresh_build_ids);
    g_free(writer);
}

void frame_writer_skip(struct frame_writer *writer, const struct frame_table *stored) {
    writer->count = stored->frames->len;
    writer->n_paths = stored->paths->len;
    writer->taken = frame_table_entries(stored);
}

void frame_writer_limit(struct frame_writer *writer, size_t bytes, void (*take)(void *data),
                        void *data) {
    writer->limit = bytes;
    writer->take = take;
    writer->data = data;
}

static uint32_t write_text(struct frame_writer *writer, const char *text) {
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(writer->texts, text));
    bytes_add_unsigned(&writer->fresh, number);
    if (number)
        return number;
    bytes_add_sized(&writer->fresh, text, strlen(text));
    number = g_hash_table_size(writer->texts) + 1;
    g_hash_table_insert(writer->texts, g_strdup(text), GUINT_TO_POINTER(number));
    return number;
}

uint32_t frame_writer_add(struct frame_writer *writer, const struct stack_frame *frame) {
    if (writer->count >= TRACE_MAX_STACK_FRAMES)
        return 0;
    if (writer->fresh.length == 0)
        bytes_add_unsigned(&writer->fresh, writer->texts_taken);
    /* If the frame turns out to be known, it added no new text, so what is written here can be
     * undone. */
    size_t length_before = writer->fresh.length;
    const char *build_id = frame->build_id ? frame->build_id : "";
    uint64_t fields[5];
    fields[0] = write_text(writer, frame->name);
    fields[1] = write_text(writer, frame->file);
    fields[2] = write_text(writer, frame->module);
    fields[3] = (uint64_t)frame->line << 1 | frame->is_inlined;
    bytes_add_unsigned(&writer->fresh, fields[3]);
    fields[4] = g_str_hash(build_id);
    g_autoptr(GBytes) key = g_bytes_new(fields, sizeof(fields));
    uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(writer->frames, key));
    if (known) {
        writer->fresh.length = length_before;
        return known;
    }
    g_hash_table_insert(writer->frames, STEAL(key), GUINT_TO_POINTER(++writer->count));
    bytes_add_sized(&writer->fresh_build_ids, build_id, strlen(build_id));
    if (writer->take && writer->fresh.length + writer->fresh_build_ids.length >= writer->limit)
        writer->take(writer->data);
    return writer->count;
}

uint32_t frame_writer_add_path(struct frame_writer *writer, const uint32_t *frames,
                               uint32_t *count) {
    uint32_t path = 0;
    for (; *count > 0; --*count) {
        uint32_t frame = frames[*count - 1];
        uint32_t inner = GPOINTER_TO_UINT(map_get(writer->paths, map_pair(path, frame)));
        if (!inner && writer->n_paths >= TRACE_MAX_STACK_PATHS)
            break;
        if (!inner) {
            bytes_add_unsigned(&writer->fresh_paths, frame << 1 | (path != writer->n_paths));
            if (path != writer->n_paths)
                bytes_add_unsigned(&writer->fresh_paths, path);
            inner = ++writer->n_paths;
            map_set(writer->paths, map_pair(path, frame), GUINT_TO_POINTER(inner));
        }
        path = inner;
    }
    return path;
}

uint32_t frame_writer_take(struct frame_writer *writer, struct bytes *blob) {
    uint32_t first = writer->taken + 1;
    if (writer->count + writer->n_paths == writer->taken)
        return first;
    if (writer->fresh.length == 0)
        bytes_add_unsigned(&writer->fresh, writer->texts_taken);
    compress_append(blob, writer->fresh.data, writer->fresh.length, COMPRESS_REPEATS);
    compress_append(blob, writer->fresh_paths.data, writer->fresh_paths.length, COMPRESS_REPEATS);
    if (writer->fresh_build_ids.length)
        compress_append(blob, writer->fresh_build_ids.data, writer->fresh_build_ids.length,
                        COMPRESS_REPEATS);
    bytes_clear(&writer->fresh);
    bytes_clear(&writer->fresh_paths);
    bytes_clear(&writer->fresh_build_ids);
    writer->taken = writer->count + writer->n_paths;
    writer->texts_taken = g_hash_table_size(writer->texts);
    return first;
}

struct frame_table *frame_table_new(void) {
    struct frame_table *table = g_new(struct frame_table, 1);
    *table = (struct frame_table){g_ptr_array_new_with_free_func(g_free),
                                  g_ptr_array_new_with_free_func(g_free),
                                  g_array_new(FALSE, FALSE, sizeof(struct stack_path)),
                                  g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return table;
}

void frame_table_free(struct frame_table *table) {
    if (!table)
        return;
    g_ptr_array_unref(table->frames);
    g_ptr_array_unref(table->texts);
    g_array_unref(table->paths);
    g_hash_table_unref(table->build_ids);
    g_free(table);
}

static const char *read_text(GPtrArray *texts, guint first, struct reader *in) {
    uint64_t number = reader_at_most(in, texts->len - first);
    if (number)
        return texts->pdata[first + number - 1];
    struct reader text = reader_sized(in);
    g_ptr_array_add(texts, g_utf8_make_valid((const char *)text.at, (gssize)reader_left(&text)));
    return texts->pdata[texts->len - 1];
}

static bool load_paths(GArray *paths, struct reader in) {
    while (reader_left(&in) && paths->len < TRACE_MAX_STACK_PATHS) {
        uint64_t head = reader_at_most(&in, (uint64_t)TRACE_MAX_STACK_FRAMES << 1 | 1);
        struct stack_path path = {head & 1 ? (uint32_t)reader_at_most(&in, paths->len) : paths->len,
                                  (uint32_t)(head >> 1)};
        if (in.broken)
            return false;
        g_array_append_val(paths, path);
    }
    return true;
}

/* For the frames from @first on. */
static bool load_build_ids(struct frame_table *table, guint first, struct reader in) {
    for (guint i = first; i < table->frames->len; i++) {
        struct reader text = reader_take(&in, reader_at_most(&in, BUILD_ID_MAX_DIGITS));
        char digits[BUILD_ID_MAX_DIGITS + 1] = "";
        memcpy(digits, text.at, reader_left(&text));
        if (in.broken || strspn(digits, "0123456789abcdef") != reader_left(&text))
            return false;
        if (!digits[0])
            continue;
        if (!g_hash_table_contains(table->build_ids, digits)) {
            g_hash_table_add(table->build_ids, g_strdup(digits));
            table->bytes += sizeof(digits);
        }
        struct stack_frame *frame = table->frames->pdata[i];
        frame->build_id = g_hash_table_lookup(table->build_ids, digits);
    }
    return true;
}

char *build_id_text(struct reader id) {
    if (reader_left(&id) == 0 || 2 * reader_left(&id) > BUILD_ID_MAX_DIGITS)
        return NULL;
    GString *text = g_string_new(NULL);
    for (; id.at < id.end; id.at++)
        g_string_append_printf(text, "%02x", *id.at);
    return g_string_free(text, FALSE);
}

uint32_t frame_table_entries(const struct frame_table *table) {
    return table->frames->len + table->paths->len;
}

bool frame_table_load(struct frame_table *table, struct reader blob) {
    CLEANUP(bytes_clear) struct bytes plain = {0};
    if (!compress_read(&blob, &plain))
        return false;
    table->bytes += plain.length;
    struct reader in = reader_of(plain.data, plain.length);
    guint first = table->texts->len - (guint)reader_at_most(&in, table->texts->len);
    guint first_frame = table->frames->len;
    while (reader_left(&in) && table->frames->len < TRACE_MAX_STACK_FRAMES) {
        struct stack_frame frame = {0};
        frame.name = read_text(table->texts, first, &in);
        frame.file = read_text(table->texts, first, &in);
        frame.module = read_text(table->texts, first, &in);
        uint64_t line = reader_unsigned(&in);
        frame.line = (uint32_t)(line >> 1);
        frame.is_inlined = line & 1;
        if (in.broken)
            return false;
        g_ptr_array_add(table->frames, g_memdup2(&frame, sizeof(frame)));
    }
    if (in.broken || !compress_read(&blob, &plain) ||
        !load_paths(table->paths, reader_of(plain.data, plain.length)))
        return false;
    return !reader_left(&blob) ||
           (compress_read(&blob, &plain) &&
            load_build_ids(table, first_frame, reader_of(plain.data, plain.length)));
}

const struct stack_frame *frame_table_get(const struct frame_table *table, uint32_t number) {
    static const struct stack_frame unknown = {"(unknown)", "", ""};
    return number - 1 < table->frames->len ? table->frames->pdata[number - 1] : &unknown;
}

void sample_pack_stack(struct bytes *text, const uint32_t *frames, uint32_t count) {
    text->length = 0;
    while (count > 0)
        bytes_add_unsigned(text, frames[--count]);
}

uint32_t sample_unpack_stack(const struct event *event, uint32_t *frames) {
    struct reader in = reader_of(event->text, event->text_length);
    uint32_t room = SAMPLE_MAX_FRAMES;
    while (reader_left(&in) && room > 0)
        frames[--room] = (uint32_t)reader_at_most(&in, TRACE_MAX_STACK_FRAMES);
    memmove(frames, frames + room, (SAMPLE_MAX_FRAMES - room) * sizeof(*frames));
    return SAMPLE_MAX_FRAMES - room;
}

uint32_t frame_table_stack(const struct frame_table *table, const struct event *event,
                           uint32_t *frames) {
    uint32_t count = sample_unpack_stack(event, frames);
    for (uint64_t number = event->b; number - 1 < table->paths->len && count < SAMPLE_MAX_FRAMES;) {
        const struct stack_path *path = &g_array_index(table->paths, struct stack_path, number - 1);
        frames[count++] = path->frame;
        number = path->callers;
    }
    return count;
}
