#include "top/ui_state.h"

const char *pane_name(enum pane pane) {
    static const char *const names[PANES] = {"processes", "zones", "tree",   "frames",  "plots",
                                             "losses",    "locks", "memory", "messages"};
    return names[pane];
}

struct ui_state *ui_state_new(struct poller *poller, GHashTable *options, struct ui_place place) {
    struct ui_state *ui_state = g_new(struct ui_state, 1);
    *ui_state = (struct ui_state){
        .poller = poller,
        .options = options,
        .place = place,
        .way_back = g_array_new(FALSE, FALSE, sizeof(struct ui_place)),
        .panes = {[PANE_PROCESSES].sort = "rate",
                  [PANE_ZONES].sort = "percent",
                  [PANE_TREE].sort = "total_ns",
                  [PANE_FRAMES].sort = "name",
                  [PANE_PLOTS].sort = "name",
                  [PANE_LOCKS].sort = "wait_ns",
                  [PANE_MEMORY].sort = "total_bytes"},
        .since = g_hash_table_lookup(options, "since"),
        .filter = g_string_new(NULL),
        .folded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return ui_state;
}

static void forget(struct pane_state *state) {
    g_clear_pointer(&state->pane_data, pane_data_free);
    g_clear_pointer(&state->order, g_array_unref);
}

void ui_state_free(struct ui_state *ui_state) {
    if (!ui_state)
        return;
    for (int pane = 0; pane < PANES; pane++)
        forget(&ui_state->panes[pane]);
    g_array_unref(ui_state->way_back);
    g_string_free(ui_state->filter, TRUE);
    g_hash_table_unref(ui_state->folded);
    g_free(ui_state->title);
    g_free(ui_state->trouble);
    g_free(ui_state->file);
    g_free(ui_state);
}

/* Locks and memory need every such event of the range, which would slow the other panes down. */
static bool ui_state_shows(const struct ui_state *ui_state, enum pane pane) {
    return ui_state->place.alone ? pane == ui_state->place.focus
                                 : pane != PANE_TREE && pane != PANE_LOCKS && pane != PANE_MEMORY;
}

struct arrangement ui_state_arrangement(const struct ui_state *ui_state, enum pane pane) {
    const struct pane_state *state = &ui_state->panes[pane];
    bool is_filtered = ui_state->place.alone || pane != PANE_PROCESSES;
    return (struct arrangement){state->sort, state->reversed,
                                is_filtered ? ui_state->filter->str : "", ui_state->folded};
}

static void set_option(GHashTable *options, const char *name, const char *value) {
    if (value)
        g_hash_table_insert(options, (void *)name, (void *)value);
}

GHashTable *ui_state_options(const struct ui_state *ui_state, enum pane pane) {
    GHashTable *options = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, ui_state->options);
    for (void *name, *value; g_hash_table_iter_next(&iter, &name, &value);)
        set_option(options, name, value);
    set_option(options, "by", pane_name(pane));
    set_option(options, "since", ui_state->since);
    set_option(options, "process", ui_state->place.process);
    if (pane == PANE_TREE) {
        const char *sort = ui_state->panes[pane].sort;
        set_option(options, "zone", ui_state->place.root);
        set_option(options, "sort",
                   g_strcmp0(sort, "self_ns") == 0 ? "self"
                   : g_strcmp0(sort, "count") == 0 ? "count"
                                                   : "total");
    }
    return options;
}

void ui_state_ask(struct ui_state *ui_state) {
    GHashTable *options[PANES];
    for (enum pane pane = 0; pane < PANES; pane++) {
        options[pane] = ui_state_shows(ui_state, pane) ? ui_state_options(ui_state, pane) : NULL;
        if (!options[pane])
            forget(&ui_state->panes[pane]);
    }
    ui_state->is_paused = false;
    poller_want(ui_state->poller, options);
}

/* The selection follows its row as the rows change places, unless it is on the top row. */
static void arrange(struct ui_state *ui_state, enum pane pane, struct pane_data *fresh) {
    struct pane_state *state = &ui_state->panes[pane];
    g_autofree char *marked =
        state->order && state->selected > 0 && state->selected < state->order->len
            ? pane_data_identify(state->pane_data,
                                 g_array_index(state->order, guint, state->selected))
            : NULL;
    if (fresh) {
        pane_data_free(state->pane_data);
        state->pane_data = fresh;
    }
    if (!state->pane_data)
        return;
    struct arrangement how = ui_state_arrangement(ui_state, pane);
    g_clear_pointer(&state->order, g_array_unref);
    state->order = pane_data_arrange(state->pane_data, &how);
    for (guint i = 0; marked && i < state->order->len; i++) {
        g_autofree char *identity =
            pane_data_identify(state->pane_data, g_array_index(state->order, guint, i));
        if (strcmp(identity, marked) == 0) {
            state->selected = i;
            break;
        }
    }
    state->selected = MIN(state->selected, MAX(state->order->len, 1) - 1);
}

void ui_state_arrange(struct ui_state *ui_state) {
    for (enum pane pane = 0; pane < PANES; pane++)
        arrange(ui_state, pane, NULL);
}

bool ui_state_refresh(struct ui_state *ui_state) {
    CLEANUP(reading_free)
    struct poll_result *reading = ui_state->is_paused ? NULL : poller_take(ui_state->poller);
    if (!reading)
        return false;
    for (enum pane pane = 0; pane < PANES; pane++) {
        if (!reading->pane_data[pane])
            continue;
        g_free(ui_state->title);
        ui_state->title = g_strdup(reading->pane_data[pane]->table->title);
        arrange(ui_state, pane, STEAL(reading->pane_data[pane]));
    }
    g_free(ui_state->trouble);
    g_free(ui_state->file);
    ui_state->trouble = STEAL(reading->trouble);
    ui_state->file = STEAL(reading->file);
    return true;
}
