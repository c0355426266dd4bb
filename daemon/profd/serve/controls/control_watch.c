/* watch: adds or removes one, and lists them. */
#include "serve/controls/control.h"

#include "base/map.h"
#include "proto/quantity.h"
#include "store/retention/watches.h"

#include <errno.h>
#include <inttypes.h>

struct change {
    struct control *control;
    struct watch_rule rule;
    int64_t id;
};

static bool has_option(const struct control *control, const char *name) {
    return g_hash_table_contains(control->options, name);
}

static int read_time(struct control *control, const char *name, int64_t *ns) {
    const char *text = control_text(control, name);
    if (has_option(control, name) &&
        (!quantity_parse_time(text, strlen(text), (uint64_t *)ns) || *ns > TRACE_MAX_TIME))
        return error_set(control->err, -EINVAL,
                         "--%s takes a time with a unit, such as 500us or 2s, not '%s'", name,
                         text);
    return 0;
}

static int read_rule(struct control *control, struct watch_rule *rule) {
    *rule = (struct watch_rule){.of_frames = has_option(control, "frames"),
                                .name = control_text(control, "zone"),
                                .process = control_text(control, "process"),
                                .keep = WATCH_DEFAULT_KEEP_NS};
    if (rule->of_frames && !rule->name[0])
        rule->name = "frame"; /* as PROFD_FRAME() names them */
    if (!rule->name[0])
        return error_set(control->err, -EINVAL, "a watch needs --zone NAME or --frames");
    if (!has_option(control, "over"))
        return error_set(control->err, -EINVAL, "a watch needs a deadline, as in --over 500us");
    if (!g_utf8_validate(rule->name, -1, NULL) || !g_utf8_validate(rule->process, -1, NULL))
        return error_set(control->err, -EINVAL, "a name must be valid UTF-8");
    TRY(read_time(control, "over", &rule->over));
    TRY(read_time(control, "keep", &rule->keep));
    rule->every = MAX(WATCH_DEFAULT_EVERY_NS, rule->keep);
    return read_time(control, "every", &rule->every);
}

static void add_watch(struct database *database, void *data) {
    struct change *change = data;
    g_autoptr(GArray) active = watches_load(database);
    if (active->len < WATCH_MAX_RULES)
        change->id = watches_add(database, &change->rule, false);
}

static void remove_watch(struct database *database, void *data) {
    struct change *change = data;
    if (!watches_remove(database, change->id))
        change->id = 0;
}

static int make_change(const struct collector_state *state, struct control *control) {
    struct change change = {control, .id = control_number(control, "remove")};
    if (has_option(control, "remove")) {
        if (g_hash_table_size(control->options) > 1)
            return error_set(control->err, -EINVAL, "--remove takes no other option");
        TRY(maintenance_change_watches(state->maintenance, remove_watch, &change, control->err));
        if (!change.id)
            return error_set(control->err, -ENOENT,
                             "there is no watch %s, or it is in the configuration file; `profctl "
                             "watch` lists them",
                             control_text(control, "remove"));
        table_set_title(control->table, "removed watch %" PRId64, change.id);
    } else if (g_hash_table_size(control->options) > 0) {
        TRY(read_rule(control, &change.rule));
        TRY(maintenance_change_watches(state->maintenance, add_watch, &change, control->err));
        if (!change.id)
            return error_set(control->err, -ENOSPC, "there may be %d watches at most",
                             WATCH_MAX_RULES);
        table_set_title(control->table,
                        "watch %" PRId64 " is on; `profctl misses` lists its misses", change.id);
        table_set_field(control->table, "watch", CELL_INT(change.id));
    }
    return 0;
}

void control_watch(const struct collector_state *state, void *data) {
    struct control *control = data;
    if ((control->result = make_change(state, control)) < 0)
        return;
    TABLE_COLUMNS(control->table, {"watch", "WATCH"}, {"kind", "OF"}, {"name", "NAME"},
                  {"process", "PROCESS", .style = STYLE_IF_ANY},
                  {"over_ns", "DEADLINE", UNIT_DURATION}, {"keep_ns", "KEEP", UNIT_DURATION},
                  {"every_ns", "EVERY", UNIT_DURATION, STYLE_OPTIONAL},
                  {"count", "SEEN", UNIT_COUNT}, {"misses", "MISSES", UNIT_COUNT},
                  {"max_ns", "MAX", UNIT_DURATION}, {"source", "FROM", .style = STYLE_OPTIONAL});
    g_autoptr(GArray) watches = watches_load(state->database);
    ARRAY_FOR_EACH(const struct watch, watch, watches) {
        const struct watch_rule *rule = &watch->rule;
        struct cell cells[] = {CELL_INT(watch->id),
                               CELL_STRING(rule->of_frames ? "frames" : "zones"),
                               control_cell(control, rule->name),
                               control_cell(control, rule->process),
                               CELL_INT(rule->over),
                               CELL_INT(rule->keep),
                               CELL_INT(rule->every),
                               CELL_INT(watch->seen),
                               CELL_INT(watch->missed),
                               watch->seen ? CELL_INT(watch->worst) : CELL_NONE,
                               CELL_STRING(watch->configured ? "configuration" : "profctl")};
        g_array_append_vals(control->cells, cells, G_N_ELEMENTS(cells));
    }
    if (watches->len == 0)
        table_note(control->table, NOTE_EMPTY,
                   "Nothing is being watched. Try `profctl watch --zone NAME --over 500us`.");
    control->result = database_check(state->database, control->err);
}
