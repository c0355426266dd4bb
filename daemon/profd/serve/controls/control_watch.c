/* watch: adds or removes one, and lists them. */
#include "serve/controls/control.h"

#include "base/map.h"
#include "store/retention/watches.h"

#include <errno.h>
#include <inttypes.h>

struct watch_change {
    struct control *control;
    struct watch_rule rule;
    int64_t id;
};

static int read_rule(struct control *control, struct watch_rule *rule) {
    const struct control_options *options = &control->options;
    *rule = (struct watch_rule){.of_frames = options->frames,
                                .name = options->zone,
                                .process = options->process,
                                .where = options->where,
                                .over = options->over,
                                .keep = options->keep < 0 ? WATCH_DEFAULT_KEEP_NS : options->keep};
    rule->every = options->every < 0 ? MAX(WATCH_DEFAULT_EVERY_NS, rule->keep) : options->every;
    if (rule->of_frames && !rule->name[0])
        rule->name = "frame"; /* as PROFD_FRAME() names them */
    if (!rule->name[0])
        return error_set(control->err, -EINVAL, "a watch needs --zone NAME or --frames");
    if (rule->of_frames && rule->where[0])
        return error_set(control->err, -EINVAL,
                         "frames have no attributes, so --frames takes no --where");
    if (rule->over < 0)
        return error_set(control->err, -EINVAL, "a watch needs a deadline, as in --over 500us");
    if (MAX(rule->over, MAX(rule->keep, rule->every)) > TRACE_MAX_TIME)
        return error_set(control->err, -EINVAL, "--over, --keep and --every take 36 years at most");
    if (!g_utf8_validate(rule->name, -1, NULL) || !g_utf8_validate(rule->process, -1, NULL))
        return error_set(control->err, -EINVAL, "a name must be valid UTF-8");
    return 0;
}

static void add_watch(struct database *database, void *data) {
    struct watch_change *change = data;
    g_autoptr(GArray) active = watches_load(database);
    if (active->len < WATCH_MAX_RULES)
        change->id = watches_add(database, &change->rule, false);
}

static void remove_watch(struct database *database, void *data) {
    struct watch_change *change = data;
    if (!watches_remove(database, change->id))
        change->id = 0;
}

static int make_change(const struct collector_state *state, struct control *control) {
    struct watch_change change = {control, .id = control->options.remove};
    if (control->options.remove >= 0) {
        if (control->options.count > 1)
            return error_set(control->err, -EINVAL, "--remove takes no other option");
        TRY(maintenance_change_watches(state->maintenance, remove_watch, &change, control->err));
        if (!change.id)
            return error_set(control->err, -ENOENT,
                             "there is no watch %" PRId64
                             ", or it is in the configuration file; `profctl watch` lists them",
                             control->options.remove);
        table_set_title(control->table, "removed watch %" PRId64, change.id);
    } else if (control->options.count > 0) {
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
                  {"where", "WHERE", .style = STYLE_IF_ANY | STYLE_LAST_KEY},
                  {"over_ns", "DEADLINE", UNIT_DURATION}, {"keep_ns", "KEEP", UNIT_DURATION},
                  {"every_ns", "EVERY", UNIT_DURATION, STYLE_OPTIONAL},
                  {"count", "SEEN", UNIT_COUNT}, {"misses", "MISSES", UNIT_COUNT},
                  {"max_ns", "MAX", UNIT_DURATION}, {"source", "FROM", .style = STYLE_OPTIONAL});
    g_autoptr(GArray) watches = watches_load(state->database);
    ARRAY_FOR_EACH(const struct watch, watch, watches) {
        const struct watch_rule *rule = &watch->rule;
        g_autofree char *where = g_strdelimit(g_strdup(rule->where), "\n", ' ');
        struct cell cells[] = {CELL_INT(watch->id),
                               CELL_STRING(rule->of_frames ? "frames" : "zones"),
                               control_cell(control, rule->name),
                               control_cell(control, rule->process),
                               control_cell(control, where),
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
