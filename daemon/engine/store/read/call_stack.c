#include "store/read/call_stack.h"

#include "base/map.h"
#include "trace/stack_codec.h"

static const struct stack_frame truncated = {SAMPLE_TRUNCATED_NAME, "", ""},
                                unknown = {"(unknown)", "", ""};

struct call_stacks {
    /* What is stored. */
    int64_t last_row;
    GArray *nodes;           /* of struct stack_node */
    GHashTable *numbered;    /* the innermost node of each stack, by its number */
    GHashTable *site_frames; /* arrays of frames, outermost first, by site */
    GPtrArray *frame_tables; /* which own the frames' texts */
    int64_t last_chunk;      /* this and the next are the process's, as of the last load */
    unsigned renamings;

    /* What has been asked for. */
    GHashTable *frames;   /* each distinct one, with its number */
    GHashTable *distinct; /* of struct call_stack, by its callers' number and its frame's */
    GPtrArray *of_nodes;  /* the call_stack of each node, or NULL */
    GString *text;
};

static guint hash_frame(gconstpointer key) {
    const struct stack_frame *frame = key;
    return g_str_hash(frame->name) * 31 + frame->line;
}

static gboolean frames_are_equal(gconstpointer left, gconstpointer right) {
    const struct stack_frame *a = left, *b = right;
    return a->line == b->line && a->is_inlined == b->is_inlined && strcmp(a->name, b->name) == 0 &&
           strcmp(a->file, b->file) == 0 && strcmp(a->module, b->module) == 0;
}

struct numbered_frame {
    struct stack_frame frame;
    uint32_t number;
};

static struct call_stacks *call_stacks_new(void) {
    struct call_stacks *stacks = g_new(struct call_stacks, 1);
    *stacks = (struct call_stacks){
        .nodes = g_array_new(FALSE, FALSE, sizeof(struct stack_node)),
        .numbered = map_new(NULL),
        .site_frames = map_new((GDestroyNotify)g_ptr_array_unref),
        .frame_tables = g_ptr_array_new_with_free_func((GDestroyNotify)frame_table_free),
        .last_chunk = -1,
        .frames = g_hash_table_new_full(hash_frame, frames_are_equal, g_free, NULL),
        .distinct = map_new(g_free),
        .of_nodes = g_ptr_array_new(),
        .text = g_string_new(NULL),
    };
    return stacks;
}

void call_stacks_free(struct call_stacks *stacks) {
    if (!stacks)
        return;
    g_array_unref(stacks->nodes);
    g_hash_table_unref(stacks->numbered);
    g_hash_table_unref(stacks->site_frames);
    g_hash_table_unref(stacks->frames);
    g_ptr_array_unref(stacks->frame_tables);
    g_hash_table_unref(stacks->distinct);
    g_ptr_array_unref(stacks->of_nodes);
    g_string_free(stacks->text, TRUE);
    g_free(stacks);
}

static struct numbered_frame *number_frame(struct call_stacks *stacks,
                                           const struct stack_frame *frame) {
    struct numbered_frame *known = g_hash_table_lookup(stacks->frames, frame);
    if (!known) {
        known = g_new(struct numbered_frame, 1);
        *known = (struct numbered_frame){*frame, g_hash_table_size(stacks->frames) + 1};
        g_hash_table_add(stacks->frames, known);
    }
    return known;
}

static void keep_site_frames(void *data, uint32_t site, const uint32_t *frames, uint32_t count) {
    struct call_stacks *stacks = data;
    const struct frame_table *table = stacks->frame_tables->pdata[stacks->frame_tables->len - 1];
    GPtrArray *kept = g_ptr_array_sized_new(count);
    while (count-- > 0)
        g_ptr_array_add(kept, number_frame(stacks, frame_table_get(table, frames[count])));
    map_set(stacks->site_frames, site, kept);
}

static bool load_frames(struct call_stacks *stacks, struct reader blob) {
    struct frame_table *table = frame_table_new();
    g_ptr_array_add(stacks->frame_tables, table);
    /* Stacks that were asked for earlier may have had addresses in place of these frames. */
    g_ptr_array_set_size(stacks->of_nodes, 0);
    return site_frames_load(blob, table, keep_site_frames, stacks);
}

static struct call_stacks *stacks_of(struct process *process) {
    struct call_stacks *stacks = process->stacks;
    if (!stacks)
        stacks = process->stacks = call_stacks_new();
    if (stacks->last_chunk == process->last_chunk && stacks->renamings == process->renamings)
        return stacks;
    stacks->last_chunk = process->last_chunk;
    stacks->renamings = process->renamings;
    QUERY(rows, process->catalog->database,
          "SELECT id, has_frames, data FROM stack WHERE process = ? AND id > ? ORDER BY id",
          INTEGER(process->id), INTEGER(stacks->last_row));
    while (rows_next(&rows)) {
        stacks->last_row = rows_integer(&rows, 0);
        struct reader blob = rows_blob(&rows, 2);
        if (!(rows_integer(&rows, 1) ? load_frames(stacks, blob)
                                     : stacks_load(blob, stacks->nodes, stacks->numbered)))
            scan_note_damage(&process->catalog->status, -process->id, false);
    }
    g_ptr_array_set_size(stacks->of_nodes, (gint)stacks->nodes->len);
    return stacks;
}

static const struct call_stack *push(struct call_stacks *stacks, const struct call_stack *callers,
                                     const struct numbered_frame *frame) {
    struct call_stack *stack = map_ensure(
        stacks->distinct, map_pair(frame->number, callers ? callers->number : 0), sizeof(*stack));
    if (!stack->frame)
        *stack = (struct call_stack){callers, &frame->frame, g_hash_table_size(stacks->distinct),
                                     frame->number};
    return stack;
}

static const struct call_stack *push_site(struct process *process, const struct call_stack *stack,
                                          uint32_t id) {
    struct call_stacks *stacks = process->stacks;
    const GPtrArray *frames = map_get(stacks->site_frames, id);
    if (frames) {
        POINTERS_FOR_EACH(const struct numbered_frame, frame, frames)
            stack = push(stacks, stack, frame);
        return stack;
    }
    /* A site without a line has its module's path as its file. */
    const struct site *site = process_site(process, id);
    struct stack_frame frame = {site->name, site->line ? site->file : "",
                                site->line ? "" : site->file, site->line};
    return push(stacks, stack,
                number_frame(stacks, !id        ? &truncated
                                     : site->id ? &frame
                                                : &unknown));
}

const struct call_stack *call_stack_of(struct process *process, uint32_t number) {
    if (!number)
        return NULL;
    struct call_stacks *stacks = stacks_of(process);
    uint32_t node = GPOINTER_TO_UINT(map_get(stacks->numbered, number));
    if (!node)
        return push(stacks, NULL, number_frame(stacks, &unknown));
    const struct stack_node *nodes = (const struct stack_node *)stacks->nodes->data;
    const struct call_stack **of_nodes = (const struct call_stack **)stacks->of_nodes->pdata;
    uint32_t pending[STACK_MAX_SITES], count = 0;
    for (; node && !of_nodes[node - 1]; node = nodes[node - 1].callers)
        pending[count++] = node - 1;
    const struct call_stack *stack = node ? of_nodes[node - 1] : NULL;
    while (count-- > 0)
        stack = of_nodes[pending[count]] = push_site(process, stack, nodes[pending[count]].site);
    return stack;
}

const struct call_stack *call_stack_of_zone(struct process *process, const struct bytes *text) {
    const struct call_stack *stack = NULL;
    for (size_t at = text->length / sizeof(uint32_t); at-- > 0;) {
        uint32_t word;
        memcpy(&word, text->data + at * sizeof(word), sizeof(word));
        if (word & ZONE_STACK_IS_NUMBER)
            return call_stack_of(process, word & ~ZONE_STACK_IS_NUMBER);
        stacks_of(process);
        stack = push_site(process, stack, word);
    }
    return stack;
}

char *call_stack_path(const struct call_stack *stack) {
    GString *path = g_string_new(NULL);
    for (; stack; stack = stack->callers) {
        g_string_prepend(path, stack->frame->name);
        g_string_prepend(path, stack->callers ? " > " : "");
    }
    return g_string_free(path, FALSE);
}

const char *call_stack_text(struct process *process, const struct call_stack *stack) {
    GString *lines = g_string_truncate(stacks_of(process)->text, 0);
    for (; stack; stack = stack->callers) {
        const struct stack_frame *frame = stack->frame;
        g_string_append(lines, frame->name);
        if (frame->line)
            g_string_append_printf(lines, " (%s:%u)", frame->file, frame->line);
        g_string_append(lines, stack->callers ? "\n" : "");
    }
    return lines->str;
}

static bool has_any_prefix(const char *text, const char *const *prefixes) {
    while (*prefixes && !g_str_has_prefix(text, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

bool stack_frame_is_system_code(const struct stack_frame *frame) {
    static const char *const folders[] = {"/usr/include/", "/usr/lib/gcc/", "/usr/bin/../",
                                          "/rustc/", NULL};
    static const char *const libraries[] = {"libc.so",      "libstdc++.so",  "libc++.so",
                                            "libc++abi.so", "libgcc_s.so",   "ld-linux",
                                            "libprofd-",    "libprofclient", NULL};
    static const char *const names[] = {"operator new",
                                        "std::", "__gnu_cxx::", SAMPLE_TRUNCATED_NAME, NULL};
    const char *slash = strrchr(frame->module, '/');
    return has_any_prefix(frame->file, folders) || strcmp(frame->name, "_start") == 0 ||
           has_any_prefix(frame->name, names) ||
           has_any_prefix(slash ? slash + 1 : frame->module, libraries);
}

static bool is_installed_library(const struct stack_frame *frame) {
    static const char *const folders[] = {"/usr/lib/", "/usr/lib64/", "/lib/", "/lib64/", NULL};
    return has_any_prefix(frame->module, folders) && strstr(frame->module, ".so");
}

/* On a library's own thread no frame is the user's, and the library tells more than libc does. */
const struct call_stack *call_stack_own_part(const struct call_stack *stack) {
    const struct call_stack *in_library = NULL;
    for (const struct call_stack *at = stack; at; at = at->callers) {
        if (stack_frame_is_system_code(at->frame))
            continue;
        if (!is_installed_library(at->frame))
            return at;
        in_library = in_library ? in_library : at;
    }
    return in_library ? in_library : stack;
}
