#include "report/flame.h"

#include "base/map.h"
#include "base/text.h"
#include "export/call_paths.h"
#include "query/columns.h"
#include "query/warnings.h"
#include "store/db/file_lock.h"
#include "table/table_json.h"

#include <errno.h>

#define GROUPINGS "zone thread process"
enum flame_grouping { PER_ZONE, PER_THREAD, PER_PROCESS };
enum { MAX_FRAMES = 20000, MAX_LEVELS = 200, MAX_NAME_BYTES = 4 << 20 };

const struct flag flame_flags[] = {
    {"base", 0, "RUN|FILE", FLAME_HELP_OF_BASE},
    {"by", 0, "WHAT", FLAME_HELP_OF_BY},
    {"samples", 0, NULL, FLAME_HELP_OF_SAMPLES},
    {"blocked", 0, NULL, FLAME_HELP_OF_BLOCKED},
    CALL_PATHS_FLAG_HEAP,
    {0},
};

struct flame_builder {
    struct flame *flame;
    enum flame_grouping grouping;
    enum flame_side side;
    struct global_sites *places;
    GHashTable *children;       /* frames, by parent and name */
    GHashTable *names_by_text;  /* numbers, plus 1 */
    GHashTable *names_by_place; /* the same */
    bool is_too_deep;
};

static struct flame_frame *frame_at(GArray *frames, uint32_t index) {
    return &g_array_index(frames, struct flame_frame, index);
}

static uint32_t name_number(struct flame_builder *builder, const char *name) {
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(builder->names_by_text, name));
    if (!number) {
        g_ptr_array_add(builder->flame->names, g_utf8_make_valid(name, -1));
        number = builder->flame->names->len;
        g_hash_table_insert(builder->names_by_text, g_strdup(name), GUINT_TO_POINTER(number));
    }
    return number - 1;
}

static uint32_t name_of_place(struct flame_builder *builder, uint32_t place) {
    uint32_t number = GPOINTER_TO_UINT(map_get(builder->names_by_place, place));
    if (!number) {
        number = name_number(builder, global_sites_site(builder->places, place)->name) + 1;
        map_set(builder->names_by_place, place, GUINT_TO_POINTER(number));
    }
    return number - 1;
}

static uint32_t child_of(struct flame_builder *builder, uint32_t parent, uint32_t name) {
    GArray *frames = builder->flame->frames;
    uint32_t child = GPOINTER_TO_UINT(map_get(builder->children, map_pair(parent, name)));
    if (!child) {
        struct flame_frame frame = {parent, name, frame_at(frames, parent)->depth + 1};
        child = g_array_append_val(frames, frame)->len - 1;
        map_set(builder->children, map_pair(parent, name), GUINT_TO_POINTER(child));
    }
    return child;
}

/* Whether a box's count takes in those of the boxes below it. */
static bool counts_add_up(const struct flame *flame) {
    return flame->is_of_samples || flame->is_of_memory;
}

static void add_path(void *data, const struct call_path *path) {
    struct flame_builder *builder = data;
    uint32_t index = 0;
    if (builder->grouping != PER_ZONE) {
        struct label thread = label_of_thread(path->track);
        const char *group = builder->grouping == PER_THREAD ? thread.text : path->process->name;
        index = child_of(builder, 0, name_number(builder, group));
    }
    for (uint32_t depth = 0; depth < MIN(path->depth, MAX_LEVELS); depth++)
        index = child_of(builder, index, name_of_place(builder, path->places[depth]));
    struct flame_sums *sums = &frame_at(builder->flame->frames, index)->sums[builder->side];
    sums->self = MIN(sums->self + MIN(path->self, TRACE_MAX_TIME), TRACE_MAX_TIME);
    bool is_counted = path->depth <= MAX_LEVELS || counts_add_up(builder->flame);
    if (is_counted && sums->count != FLAME_SAMPLED)
        sums->count = path->is_sampled ? FLAME_SAMPLED : sums->count + path->count;
    builder->is_too_deep |= path->depth > MAX_LEVELS;
}

static void add_side(struct flame_builder *builder, enum flame_side side, struct export_job *job) {
    CLEANUP(global_sites_free) struct global_sites *places = global_sites_new();
    g_autoptr(GHashTable) names_by_place = map_new(NULL);
    builder->side = side;
    builder->places = places;
    builder->names_by_place = names_by_place;
    call_paths_visit(job, places, add_path, builder);
}

/* @base is a file, or the number of a run in the same store. The other filters apply to the base
 * unchanged. */
static int add_base(struct flame_builder *builder, const struct export_job *job, const char *base,
                    struct error *err) {
    const struct catalog *newer = job->catalog;
    struct filter filter = newer->filter;
    filter.run = 0;
    filter.origin = NULL;
    struct flame *flame = builder->flame;
    if (!g_ascii_string_to_signed(base, 10, 1, INT64_MAX, &filter.run, NULL)) {
        TRY(database_open_for_reading(&flame->base_file, base, err));
        flame->base_file->has_no_writer = !file_lock_is_held(base);
    }
    TRY(catalog_new(&flame->base, flame->base_file ? flame->base_file : newer->database, &filter,
                    err));
    if (flame->base->runs->len == 0)
        return error_set(err, -ENOENT, "%s cannot be the base: it holds no run", base);
    if (flame->base->runs->len > 1 || newer->runs->len > 1)
        return error_set(err, -EINVAL,
                         "--base holds one run against another, but the filters pick several; "
                         "give --process a pid, or give the runs' numbers");
    struct table *report = flame->base_report = table_new(NULL);
    warnings_title(flame->base, report);
    if (flame->base_file)
        table_set_title(report, "%s, %s", base, report->title);
    add_side(builder, FLAME_BASE,
             &(struct export_job){.catalog = flame->base,
                                  .report = report,
                                  .flags = job->flags,
                                  .shows_samples_apart = job->shows_samples_apart});
    warnings_add(flame->base, (struct warning_rules){.inexact_after = 1 << LOSS_ZONES}, report);
    return catalog_check(flame->base, err);
}

static void add_up(struct flame *flame) {
    GArray *frames = flame->frames;
    for (uint32_t index = frames->len; index-- > 0;) {
        struct flame_frame *frame = frame_at(frames, index);
        for (int side = 0; side < FLAME_SIDES; side++) {
            struct flame_sums *sums = &frame->sums[side];
            /* Clamped, so that no parent is lighter than its child, whatever a program claims. */
            sums->self = CLAMP(sums->self, 0, TRACE_MAX_TIME);
            sums->total = MIN(sums->total + sums->self, TRACE_MAX_TIME);
            if (index == 0)
                continue;
            struct flame_sums *above = &frame_at(frames, frame->parent)->sums[side];
            above->total = MIN(above->total + sums->total, TRACE_MAX_TIME);
            above->count += counts_add_up(flame) ? sums->count : 0;
        }
    }
}

static int64_t weight_of(const struct flame_frame *frame) {
    return MAX(frame->sums[FLAME_NEW].total, frame->sums[FLAME_BASE].total);
}

static int compare_weights(gconstpointer left, gconstpointer right, void *frames) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int64_t difference = weight_of(frame_at(frames, b)) - weight_of(frame_at(frames, a));
    return difference ? (difference > 0 ? 1 : -1) : a < b ? -1 : 1;
}

static void keep_heaviest(struct flame *flame) {
    g_autoptr(GArray) all = STEAL(flame->frames);
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t index = 0; index < all->len; index++)
        g_array_append_val(order, index);
    g_array_sort_with_data(order, compare_weights, all);
    g_autofree uint32_t *ranks = g_new0(uint32_t, all->len);
    flame->frames = g_array_new(FALSE, FALSE, sizeof(struct flame_frame));
    g_autoptr(GPtrArray) all_names = STEAL(flame->names);
    g_autofree uint32_t *new_names = g_new0(uint32_t, all_names->len); /* plus 1 */
    flame->names = g_ptr_array_new_with_free_func(g_free);
    uint32_t kept = 0;
    for (size_t bytes = 0; kept < MIN(order->len, MAX_FRAMES) && bytes < MAX_NAME_BYTES; kept++) {
        uint32_t index = g_array_index(order, uint32_t, kept);
        struct flame_frame frame = *frame_at(all, index);
        if (!new_names[frame.name]) {
            bytes += strlen(all_names->pdata[frame.name]);
            g_ptr_array_add(flame->names, STEAL(all_names->pdata[frame.name]));
            new_names[frame.name] = flame->names->len;
        }
        ranks[index] = kept;
        frame.parent = ranks[frame.parent];
        frame.name = new_names[frame.name] - 1;
        g_array_append_val(flame->frames, frame);
    }
    if (order->len > kept)
        table_note(flame->report, NOTE_DETAIL,
                   "%s paths of %s or less each are not drawn, but count in their callers' "
                   "widths; --zone NAME draws one branch in more detail.",
                   text_count(order->len - kept).text,
                   flame_figure(flame, weight_of(frame_at(flame->frames, kept - 1))).text);
}

int flame_new(struct flame **out, struct export_job *job, struct error *err) {
    TRY(call_paths_check(job, err));
    int grouping;
    TRY(grouping = question_choice("by", export_flag(job, "by"), GROUPINGS, err));
    CLEANUP(flame_free) struct flame *flame = g_new(struct flame, 1);
    *flame = (struct flame){.frames = g_array_new(FALSE, TRUE, sizeof(struct flame_frame)),
                            .names = g_ptr_array_new_with_free_func(g_free),
                            .is_of_samples = call_paths_are_sampled(job),
                            .is_of_waits = export_flag(job, "blocked"),
                            .is_of_memory = call_paths_are_of_memory(job),
                            .report = table_new(NULL)};
    g_array_set_size(flame->frames, 1);
    g_ptr_array_add(flame->names, g_strdup("all"));
    g_autoptr(GHashTable) children = map_new(NULL);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct flame_builder builder = {flame, grouping, .children = children, .names_by_text = names};
    const char *base = export_flag(job, "base");
    if (base && (job->catalog->filter.all_runs || job->catalog->filter.miss))
        return error_set(err, -EINVAL,
                         "--base is held against one run, so it cannot go with --all or --miss");
    if (base)
        TRY(add_base(&builder, job, base, err));
    add_side(&builder, FLAME_NEW, job);
    add_up(flame);
    keep_heaviest(flame);
    if (builder.is_too_deep)
        table_note(flame->report, NOTE_DETAIL,
                   "Zones more than %d deep count as self time at that depth.", MAX_LEVELS);
    *out = STEAL(flame);
    return 0;
}

struct short_text flame_figure(const struct flame *flame, int64_t figure) {
    return (flame->is_of_memory ? text_bytes : text_duration)(figure);
}

static void write_box(const struct flame *flame, const struct flame_frame *frame, yajl_gen json) {
    yajl_gen_array_open(json);
    yajl_gen_integer(json, frame->parent);
    yajl_gen_integer(json, frame->name);
    for (int side = 0; side < (flame->base ? FLAME_SIDES : 1); side++) {
        yajl_gen_integer(json, frame->sums[side].count);
        yajl_gen_integer(json, frame->sums[side].total);
        yajl_gen_integer(json, frame->sums[side].self);
    }
    yajl_gen_array_close(json);
}

void flame_to_json(const struct flame *flame, yajl_gen json) {
    yajl_gen_map_open(json);
    json_member(json, "counts",
                CELL_STRING(flame->is_of_memory    ? "block"
                            : flame->is_of_waits   ? "wait"
                            : flame->is_of_samples ? "sample"
                                                   : "call"));
    json_texts(json, "names", flame->names);
    json_text(json, "boxes");
    yajl_gen_array_open(json);
    ARRAY_FOR_EACH(const struct flame_frame, frame, flame->frames)
        write_box(flame, frame, json);
    yajl_gen_array_close(json);
    yajl_gen_map_close(json);
}

void flame_free(struct flame *flame) {
    if (!flame)
        return;
    g_array_unref(flame->frames);
    g_ptr_array_unref(flame->names);
    table_free(flame->report);
    table_free(flame->base_report);
    catalog_free(flame->base);
    database_free(flame->base_file);
    g_free(flame);
}
