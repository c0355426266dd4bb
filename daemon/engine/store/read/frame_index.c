#include "store/read/frame_index.h"

#include "base/map.h"
#include "trace/stack_codec.h"

struct frame_index {
    GPtrArray *tables;
    GHashTable *by_name; /* arrays of frames, which differ in file or module */
};

static void add_frame(struct frame_index *index, struct stack_frame *frame) {
    GPtrArray *namesakes = g_hash_table_lookup(index->by_name, frame->name);
    if (!namesakes)
        g_hash_table_insert(index->by_name, (void *)frame->name, namesakes = g_ptr_array_new());
    POINTERS_FOR_EACH(const struct stack_frame, other, namesakes)
        if (strcmp(other->file, frame->file) == 0 && strcmp(other->module, frame->module) == 0)
            return;
    g_ptr_array_add(namesakes, frame);
}

static struct frame_table *add_table(struct frame_index *index) {
    struct frame_table *table = frame_table_new();
    g_ptr_array_add(index->tables, table);
    return table;
}

static void ignore_site(void *data, uint32_t site, const uint32_t *frames, uint32_t count) {
    (void)data, (void)site, (void)frames, (void)count;
}

/* Damage is reported by the readers of samples and stacks. Here it only leaves modules unknown. */
struct frame_index *frame_index_new(const struct process *process) {
    struct frame_index *index = g_new(struct frame_index, 1);
    *index = (struct frame_index){
        g_ptr_array_new_with_free_func((GDestroyNotify)frame_table_free),
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref)};
    struct database *database = process->catalog->database;
    struct frame_table *sampled = add_table(index);
    QUERY(blobs, database, "SELECT data FROM sample_frame WHERE process = ? ORDER BY first",
          INTEGER(process->id));
    while (rows_next(&blobs) && frame_table_load(sampled, rows_blob(&blobs, 0)))
        continue;
    QUERY(sites, database, "SELECT data FROM stack WHERE process = ? AND has_frames",
          INTEGER(process->id));
    while (rows_next(&sites))
        site_frames_load(rows_blob(&sites, 0), add_table(index), ignore_site, NULL);
    POINTERS_FOR_EACH(const struct frame_table, table, index->tables)
        POINTERS_FOR_EACH(struct stack_frame, frame, table->frames)
            add_frame(index, frame);
    return index;
}

void frame_index_free(struct frame_index *index) {
    if (!index)
        return;
    g_hash_table_unref(index->by_name);
    g_ptr_array_unref(index->tables);
    g_free(index);
}

/* A place without source has its module as its file, perhaps by another path than the frame's. */
static int fit_of(const struct stack_frame *frame, const struct site *place) {
    if (strcmp(frame->file[0] ? frame->file : frame->module, place->file) == 0)
        return 4;
    return !frame->file[0] && !place->line && place->file[0] ? 2 : 0;
}

const struct stack_frame *frame_index_find(const struct frame_index *index,
                                           const struct site *place,
                                           const struct stack_frame *caller) {
    const GPtrArray *namesakes = g_hash_table_lookup(index->by_name, place->name);
    if (!namesakes)
        return NULL;
    const struct stack_frame *best = NULL;
    int best_score = 1;
    POINTERS_FOR_EACH(const struct stack_frame, frame, namesakes) {
        int score = fit_of(frame, place) + (caller && strcmp(caller->module, frame->module) == 0);
        if (score > best_score)
            best = frame, best_score = score;
    }
    return best;
}
