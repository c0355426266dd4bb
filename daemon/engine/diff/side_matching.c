#include "diff/side_matching.h"

#include "base/map.h"
#include "store/read/process_names.h"

/* Instantiations of a template that have fewer calls than this are summed, since they have too few
 * for a percentile. */
enum { MIN_CALLS_OF_INSTANTIATION = 100 };
/* The most trailing components that are compared when two whole paths differ. */
enum { MAX_PATH_PARTS = 8 };

/* Zones of both sides that have something in common, each side's in the order of their lines. */
struct zone_group {
    GPtrArray *zones[SIDES];
};

/* Returns what the zones of one group have in common. The caller frees it. */
typedef char *group_key(const struct site *site, int path_parts);

static struct zone_group group_new(void) {
    return (struct zone_group){{g_ptr_array_new(), g_ptr_array_new()}};
}

static void group_clear(void *data) {
    struct zone_group *group = data;
    for (int side = 0; side < SIDES; side++)
        g_ptr_array_unref(group->zones[side]);
}

#define GROUP(name) __attribute__((cleanup(group_clear))) struct zone_group name = group_new()

static bool has_both(const struct zone_group *group) {
    return group->zones[BASE]->len && group->zones[NEW]->len;
}

static const struct site *site_at(const GPtrArray *zones, guint place) {
    return &((const struct side_zone *)zones->pdata[place])->site;
}

static int compare_lines(gconstpointer left, gconstpointer right) {
    const struct side_zone *a = *(struct side_zone *const *)left,
                           *b = *(struct side_zone *const *)right;
    return (a->site.line > b->site.line) - (a->site.line < b->site.line);
}

/* Moves the zones of @whole to an array of groups, in the order in which their keys first occur. */
static GArray *split(struct zone_group *whole, group_key *key_of, int path_parts) {
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(struct zone_group));
    g_array_set_clear_func(groups, group_clear);
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int side = 0; side < SIDES; side++) {
        g_ptr_array_sort(whole->zones[side], compare_lines);
        POINTERS_FOR_EACH(struct side_zone, zone, whole->zones[side]) {
            g_autofree char *key = key_of(&zone->site, path_parts);
            guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
            if (!number) {
                struct zone_group group = group_new();
                number = g_array_append_val(groups, group)->len;
                g_hash_table_insert(numbers, STEAL(key), GUINT_TO_POINTER(number));
            }
            g_ptr_array_add(g_array_index(groups, struct zone_group, number - 1).zones[side], zone);
        }
        g_ptr_array_set_size(whole->zones[side], 0);
    }
    return groups;
}

static void give_back(struct zone_group *whole, const struct zone_group *part) {
    for (int side = 0; side < SIDES; side++)
        g_ptr_array_extend(whole->zones[side], part->zones[side], NULL, NULL);
}

/* A fleet's sites have no function, so there any name in a file may be a method's. */
static const char *short_name(const struct site *site) {
    const char *colons = site->function[0] || !site->file[0] ? NULL : g_strrstr(site->name, "::");
    return colons ? colons + 2 : site_short_name(site);
}

static bool has_signature(const struct site *site) {
    if (site_short_name(site) != site->name)
        return true;
    const char *found = site->name[0] ? strstr(site->function, site->name) : NULL;
    return (found && strchr(found + strlen(site->name), '(')) ||
           (strcmp(site->name, "operator()") == 0 && strstr(site->function, "<lambda"));
}

static bool is_named_by_function(const struct site *site) {
    return strcmp(site->name, site->function) == 0 || has_signature(site);
}

/* With @path_parts of 0, the whole path counts. */
static char *key_of_family(const struct site *site, int path_parts) {
    const char *start = path_parts ? strchr(site->file, '\0') : site->file;
    while (start > site->file && (start[-1] != '/' || --path_parts > 0))
        start--;
    return g_strdup_printf("%zu %s%s", strlen(start), start, short_name(site));
}

static char *key_of_name(const struct site *site, int path_parts) {
    (void)path_parts;
    return g_strdup(site->name);
}

static char *key_of_signature(const struct site *site, int path_parts) {
    (void)path_parts;
    return has_signature(site) ? g_strconcat(site->name, "\n", site->function, NULL) : g_strdup("");
}

static bool has_picked(const GPtrArray *zones) {
    POINTERS_FOR_EACH(const struct side_zone, zone, zones)
        if (!zone->is_control)
            return true;
    return false;
}

static struct zone_match *add_match(struct side_matching *matching,
                                    const struct zone_group *group) {
    /* The filter "Physics::run" picks nothing on a side that calls the function "run". In that
     * case, use the unpicked zones too. */
    bool only_picked = true;
    for (int side = 0; side < SIDES; side++)
        only_picked &= !group->zones[side]->len || has_picked(group->zones[side]);
    struct zone_match match = {0};
    for (int side = 0; side < SIDES; side++) {
        g_autoptr(GPtrArray) parts = g_ptr_array_new();
        POINTERS_FOR_EACH(struct side_zone, zone, group->zones[side])
            if (!only_picked || !zone->is_control)
                g_ptr_array_add(parts, zone);
        if (parts->len > 1)
            g_ptr_array_add(matching->sums, side_zone_new_sum(parts));
        if (parts->len)
            match.zones[side] =
                parts->len > 1 ? matching->sums->pdata[matching->sums->len - 1] : parts->pdata[0];
    }
    g_array_append_val(matching->matches, match);
    return &g_array_index(matching->matches, struct zone_match, matching->matches->len - 1);
}

/* Of the zones named @name, or of all if that is NULL. */
static guint count_lines(const GPtrArray *zones, const char *name) {
    guint count = 0;
    const struct site *last = NULL;
    POINTERS_FOR_EACH(const struct side_zone, zone, zones) {
        if (name && strcmp(zone->site.name, name) != 0)
            continue;
        count += !last || last->line != zone->site.line;
        last = &zone->site;
    }
    return count;
}

static bool has_class(const GPtrArray *zones) {
    POINTERS_FOR_EACH(const struct side_zone, zone, zones)
        if (short_name(&zone->site) != zone->site.name)
            return true;
    return false;
}

/* Lines that lack a signature are taken for functions only where the other side has signatures. */
static bool has_several_functions(const struct zone_group *group, int side) {
    const GPtrArray *zones = group->zones[side], *others = group->zones[!side];
    const struct site *first = site_at(zones, 0);
    if (count_lines(zones, NULL) < 2)
        return false;
    POINTERS_FOR_EACH(const struct side_zone, zone, zones)
        if (strcmp(zone->site.name, first->name) != 0 ||
            strcmp(zone->site.function, first->function) != 0)
            return true;
    return g_str_has_suffix(first->name, "operator()") ||
           (!has_signature(first) && !has_class(zones) &&
            (has_signature(site_at(others, 0)) || has_class(others)));
}

/* Functions that nothing else tells apart are taken to have kept their order in the file. */
static void match_by_order(struct side_matching *matching, const struct zone_group *group) {
    if (has_both(group) &&
        count_lines(group->zones[BASE], NULL) != count_lines(group->zones[NEW], NULL)) {
        add_match(matching, group)->mixes_functions =
            has_several_functions(group, BASE) || has_several_functions(group, NEW);
        return;
    }
    for (guint at[SIDES] = {0};
         at[BASE] < group->zones[BASE]->len || at[NEW] < group->zones[NEW]->len;) {
        GROUP(line);
        for (int side = 0; side < SIDES; side++) {
            const GPtrArray *zones = group->zones[side];
            for (guint first = at[side]; at[side] < zones->len && site_at(zones, at[side])->line ==
                                                                      site_at(zones, first)->line;)
                g_ptr_array_add(line.zones[side], zones->pdata[at[side]++]);
        }
        add_match(matching, &line);
    }
}

static int64_t count_calls(const GPtrArray *zones) {
    int64_t calls = 0;
    POINTERS_FOR_EACH(const struct side_zone, zone, zones)
        ARRAY_FOR_EACH(const struct side_figures, figures, zone->repeats)
            calls += figures->count;
    return calls;
}

/* Leaves in @family the zones whose signature the other side lacks. */
static void match_by_signature(struct side_matching *matching, struct zone_group *family) {
    g_autoptr(GArray) groups = split(family, key_of_signature, 0);
    g_autoptr(GHashTable) groups_on_line = map_new(g_free);
    ARRAY_FOR_EACH(const struct zone_group, group, groups)
        if (group->zones[NEW]->len)
            ++*(int *)map_ensure(groups_on_line, site_at(group->zones[NEW], 0)->line, sizeof(int));
    ARRAY_FOR_EACH(const struct zone_group, group, groups) {
        const struct site *site = has_both(group) ? site_at(group->zones[NEW], 0) : NULL;
        bool shares_line = site && *(int *)map_get(groups_on_line, site->line) > 1;
        if (!site || !has_signature(site) ||
            (shares_line && MAX(count_calls(group->zones[BASE]), count_calls(group->zones[NEW])) <
                                MIN_CALLS_OF_INSTANTIATION)) {
            give_back(family, group);
            continue;
        }
        guint first = matching->matches->len;
        match_by_order(matching, group);
        for (guint i = first; i < matching->matches->len; i++)
            g_array_index(matching->matches, struct zone_match, i).shares_line = shares_line;
    }
    for (int side = 0; side < SIDES; side++)
        g_ptr_array_sort(family->zones[side], compare_lines);
}

/* Whether @side has plain names for what the other side names with a class. */
static bool lacks_classes(const struct zone_group *family, int side) {
    const GPtrArray *own = family->zones[side], *other = family->zones[!side];
    return own->len && !has_class(own) && has_class(other) &&
           count_lines(own, NULL) > count_lines(other, site_at(own, 0)->name);
}

static bool is_all_functions(const struct zone_group *group) {
    for (int side = 0; side < SIDES; side++)
        POINTERS_FOR_EACH(const struct side_zone, zone, group->zones[side])
            if (!is_named_by_function(&zone->site))
                return false;
    return true;
}

/* A family is the zones of one file that have the same short name. */
static void match_family(struct side_matching *matching, struct zone_group *family) {
    match_by_signature(matching, family);
    if (lacks_classes(family, BASE) || lacks_classes(family, NEW))
        return match_by_order(matching, family);
    g_autoptr(GArray) groups = split(family, key_of_name, 0);
    ARRAY_FOR_EACH(const struct zone_group, group, groups) {
        if (is_all_functions(group))
            match_by_order(matching, group);
        else
            add_match(matching, group);
    }
}

static bool is_of_one_file(const GPtrArray *zones) {
    POINTERS_FOR_EACH(const struct side_zone, zone, zones)
        if (strcmp(zone->site.file, site_at(zones, 0)->file) != 0)
            return false;
    return true;
}

/* Matches files by their last @path_parts components. Leaves in @rest the zones for which that
 * finds no file on the other side, or several. */
static void match_files(struct side_matching *matching, struct zone_group *rest, int path_parts) {
    g_autoptr(GArray) families = split(rest, key_of_family, path_parts);
    ARRAY_FOR_EACH(struct zone_group, family, families) {
        if (has_both(family) && is_of_one_file(family->zones[BASE]) &&
            is_of_one_file(family->zones[NEW]))
            match_family(matching, family);
        else
            give_back(rest, family);
    }
}

struct side_matching *side_matching_new(const struct side *base, const struct side *new) {
    struct side_matching *matching = g_new(struct side_matching, 1);
    *matching = (struct side_matching){g_array_new(FALSE, FALSE, sizeof(struct zone_match)),
                                       g_ptr_array_new_with_free_func(side_zone_free)};
    GROUP(rest);
    give_back(&rest, &(struct zone_group){{base->zones, new->zones}});
    match_files(matching, &rest, 0);
    /* Two builds often lie in different folders. */
    for (int parts = MAX_PATH_PARTS; parts > 0 && has_both(&rest); parts--)
        match_files(matching, &rest, parts);
    g_autoptr(GArray) one_sided = split(&rest, key_of_family, 0);
    ARRAY_FOR_EACH(struct zone_group, family, one_sided)
        match_family(matching, family);
    return matching;
}

void side_matching_free(struct side_matching *matching) {
    g_array_unref(matching->matches);
    g_ptr_array_unref(matching->sums);
    g_free(matching);
}
