#include "top/board.h"

const char *pane_name(enum pane pane) {
    static const char *const names[PANES] = {"processes", "zones", "tree",
                                             "frames",    "plots", "losses"};
    return names[pane];
}

struct board *board_new(struct poller *poller, GHashTable *options, struct place place) {
    struct board *board = g_new(struct board, 1);
    *board = (struct board){
        .poller = poller,
        .options = options,
        .place = place,
        .way_back = g_array_new(FALSE, FALSE, sizeof(struct place)),
        .panes = {[PANE_PROCESSES].sort = "rate",
                  [PANE_ZONES].sort = "percent",
                  [PANE_TREE].sort = "total_ns",
                  [PANE_FRAMES].sort = "name",
                  [PANE_PLOTS].sort = "name"},
        .since = g_hash_table_lookup(options, "since"),
        .filter = g_string_new(NULL),
        .folded = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return board;
}

static void forget(struct pane_state *state) {
    g_clear_pointer(&state->sheet, sheet_free);
    g_clear_pointer(&state->order, g_array_unref);
}

void board_free(struct board *board) {
    if (!board)
        return;
    for (int pane = 0; pane < PANES; pane++)
        forget(&board->panes[pane]);
    g_array_unref(board->way_back);
    g_string_free(board->filter, TRUE);
    g_hash_table_unref(board->folded);
    g_free(board->title);
    g_free(board->trouble);
    g_free(board->file);
    g_free(board);
}

static bool board_shows(const struct board *board, enum pane pane) {
    return board->place.alone ? pane == board->place.focus : pane != PANE_TREE;
}

struct arrangement board_arrangement(const struct board *board, enum pane pane) {
    const struct pane_state *state = &board->panes[pane];
    bool is_filtered = board->place.alone || pane != PANE_PROCESSES;
    return (struct arrangement){state->sort, state->reversed, is_filtered ? board->filter->str : "",
                                board->folded};
}

static void set_option(GHashTable *options, const char *name, const char *value) {
    if (value)
        g_hash_table_insert(options, (void *)name, (void *)value);
}

GHashTable *board_options(const struct board *board, enum pane pane) {
    GHashTable *options = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, board->options);
    for (void *name, *value; g_hash_table_iter_next(&iter, &name, &value);)
        set_option(options, name, value);
    set_option(options, "by", pane_name(pane));
    set_option(options, "since", board->since);
    set_option(options, "process", board->place.process);
    if (pane == PANE_TREE) {
        const char *sort = board->panes[pane].sort;
        set_option(options, "zone", board->place.root);
        set_option(options, "sort",
                   g_strcmp0(sort, "self_ns") == 0 ? "self"
                   : g_strcmp0(sort, "count") == 0 ? "count"
                                                   : "total");
    }
    return options;
}

void board_ask(struct board *board) {
    GHashTable *options[PANES];
    for (enum pane pane = 0; pane < PANES; pane++) {
        options[pane] = board_shows(board, pane) ? board_options(board, pane) : NULL;
        if (!options[pane])
            forget(&board->panes[pane]);
    }
    board->is_paused = false;
    poller_want(board->poller, options);
}

/* The mark stays on its row as the rows change places, unless it is at the top. */
static void arrange(struct board *board, enum pane pane, struct sheet *fresh) {
    struct pane_state *state = &board->panes[pane];
    g_autofree char *marked =
        state->order && state->selected > 0 && state->selected < state->order->len
            ? sheet_identify(state->sheet, g_array_index(state->order, guint, state->selected))
            : NULL;
    if (fresh) {
        sheet_free(state->sheet);
        state->sheet = fresh;
    }
    if (!state->sheet)
        return;
    struct arrangement how = board_arrangement(board, pane);
    g_clear_pointer(&state->order, g_array_unref);
    state->order = sheet_arrange(state->sheet, &how);
    for (guint i = 0; marked && i < state->order->len; i++) {
        g_autofree char *identity =
            sheet_identify(state->sheet, g_array_index(state->order, guint, i));
        if (strcmp(identity, marked) == 0) {
            state->selected = i;
            break;
        }
    }
    state->selected = MIN(state->selected, MAX(state->order->len, 1) - 1);
}

void board_arrange(struct board *board) {
    for (enum pane pane = 0; pane < PANES; pane++)
        arrange(board, pane, NULL);
}

bool board_refresh(struct board *board) {
    CLEANUP(reading_free)
    struct reading *reading = board->is_paused ? NULL : poller_take(board->poller);
    if (!reading)
        return false;
    for (enum pane pane = 0; pane < PANES; pane++) {
        if (!reading->sheets[pane])
            continue;
        g_free(board->title);
        board->title = g_strdup(reading->sheets[pane]->table->title);
        arrange(board, pane, STEAL(reading->sheets[pane]));
    }
    g_free(board->trouble);
    g_free(board->file);
    board->trouble = STEAL(reading->trouble);
    board->file = STEAL(reading->file);
    return true;
}
