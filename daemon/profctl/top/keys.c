#include "top/ui_state.h"

#include "proto/quantity.h"

#include <curses.h>
#include <inttypes.h>

enum { ESCAPE = 27, DELETE = 127, CONTROL_L = 12, CONTROL_U = 21, LONGEST_FILTER = 200 };

/* clang-format off */
const char *const keys_help[] = {
    "1 to 9",      "one pane alone; that of frames has a graph of the selected row",
    "0",           "all panes but the tree, locks and memory",
    "Tab",         "the next pane",
    "Up Down",     "select a row; so do j, k, PgUp, PgDn, Home and End",
    "Enter",       "a process: show it alone; a zone: the tree from there",
    "Esc",         "clear the filter, or go back",
    "Left Right",  "fold and unfold a branch of the tree",
    "< >",         "sort by the column to the left or right",
    "r",           "reverse the order",
    "/",           "filter by a part of a name",
    "+ -",         "cover a longer or a shorter time",
    "Space",       "pause, or go on",
    "?",           "these keys",
    "q",           "quit",
    NULL,
};
/* clang-format on */

static struct pane_state *focused(struct ui_state *ui_state) {
    return &ui_state->panes[ui_state->place.focus];
}

static bool selected_row(struct ui_state *ui_state, guint *row) {
    const struct pane_state *state = focused(ui_state);
    if (!state->order || state->order->len == 0)
        return false;
    *row = g_array_index(state->order, guint, state->selected);
    return true;
}

static void move_selection(struct ui_state *ui_state, int64_t rows) {
    struct pane_state *state = focused(ui_state);
    if (state->order && state->order->len > 0)
        state->selected = (guint)CLAMP(state->selected + rows, 0, (int64_t)state->order->len - 1);
}

static void go_to(struct ui_state *ui_state, struct ui_place place) {
    if (place.root != ui_state->place.root)
        ui_state->panes[PANE_TREE].selected = 0;
    ui_state->place = place;
    ui_state_ask(ui_state);
    ui_state_arrange(ui_state);
}

static void show_pane(struct ui_state *ui_state, enum pane pane, bool alone) {
    go_to(ui_state, (struct ui_place){pane, alone, ui_state->place.process});
}

static void next_pane(struct ui_state *ui_state, int step) {
    enum pane pane = ui_state->place.focus;
    do
        pane = (pane + PANES + step) % PANES;
    while (!ui_state->place.alone &&
           (!ui_state->panes[pane].rows_shown && pane != ui_state->place.focus));
    if (ui_state->place.alone)
        show_pane(ui_state, pane, true);
    else
        ui_state->place.focus = pane;
}

/* Enters the selected row. The texts are interned, since the poller may still be sending them after
 * the user has gone back. */
static void drill(struct ui_state *ui_state) {
    guint row;
    if (!selected_row(ui_state, &row))
        return;
    struct ui_place place = ui_state->place;
    struct cell pid = pane_data_cell(focused(ui_state)->pane_data, row, "pid");
    struct cell name = pane_data_cell(focused(ui_state)->pane_data, row, "name");
    g_autofree char *digits = g_strdup_printf("%" PRId64, pid.integer);
    if (pid.type == CELL_INTEGER)
        place.process = g_intern_string(digits);
    place.alone = place.focus == PANE_ZONES || place.focus == PANE_TREE;
    place.focus = place.alone ? PANE_TREE : PANE_ZONES;
    place.root = place.alone && name.type == CELL_TEXT ? g_intern_string(name.text) : NULL;
    if (place.focus == ui_state->place.focus && place.root == ui_state->place.root)
        return;
    g_array_append_val(ui_state->way_back, ui_state->place);
    g_string_truncate(ui_state->filter, 0);
    go_to(ui_state, place);
}

static void go_back(struct ui_state *ui_state) {
    if (ui_state->filter->len) {
        g_string_truncate(ui_state->filter, 0);
        ui_state_arrange(ui_state);
    } else if (ui_state->way_back->len) {
        struct ui_place place =
            g_array_index(ui_state->way_back, struct ui_place, ui_state->way_back->len - 1);
        g_array_set_size(ui_state->way_back, ui_state->way_back->len - 1);
        go_to(ui_state, place);
    } else if (ui_state->place.alone) {
        show_pane(ui_state, PANE_ZONES, false);
    }
}

static void fold(struct ui_state *ui_state, bool folds) {
    guint row;
    if (ui_state->place.focus != PANE_TREE || !selected_row(ui_state, &row))
        return;
    g_autofree char *path = pane_data_identify(focused(ui_state)->pane_data, row);
    if (folds)
        g_hash_table_add(ui_state->folded, STEAL(path));
    else
        g_hash_table_remove(ui_state->folded, path);
    ui_state_arrange(ui_state);
}

static void shift_sort(struct ui_state *ui_state, int step) {
    struct pane_state *state = focused(ui_state);
    if (!state->pane_data)
        return;
    state->sort = pane_data_next_column(state->pane_data, state->sort, step);
    if (!state->sort)
        state->sort = pane_data_next_column(state->pane_data, NULL, step);
    state->selected = 0;
    if (ui_state->place.focus == PANE_TREE)
        ui_state_ask(ui_state);
    ui_state_arrange(ui_state);
}

/* The length of time that a --since covers. One that counts from the run's start is treated as the
 * longest. */
static uint64_t length_of(const char *since) {
    uint64_t ns = UINT64_MAX;
    if (since[0] == '-')
        quantity_parse_time(since + 1, strlen(since + 1), &ns);
    return ns;
}

static void shift_since(struct ui_state *ui_state, int step) {
    static const char *const candidates[] = {"-1s", "-5s", "-15s", "-60s", "-600s", "0s"};
    int count = G_N_ELEMENTS(candidates);
    uint64_t present = length_of(ui_state->since ? ui_state->since : candidates[1]);
    for (int i = step > 0 ? 0 : count - 1; i >= 0 && i < count; i += step) {
        if (step > 0 ? length_of(candidates[i]) <= present : length_of(candidates[i]) >= present)
            continue;
        ui_state->since = candidates[i];
        return ui_state_ask(ui_state);
    }
}

static void type(struct ui_state *ui_state, wint_t key) {
    GString *filter = ui_state->filter;
    if (key == '\n' || key == ESCAPE)
        ui_state->is_typing = false;
    if (key == ESCAPE || key == CONTROL_U)
        g_string_truncate(filter, 0);
    else if (key == DELETE && filter->len)
        g_string_truncate(filter,
                          (gsize)(g_utf8_prev_char(filter->str + filter->len) - filter->str));
    else if (g_unichar_isprint(key) && filter->len < LONGEST_FILTER)
        g_string_append_unichar(filter, key);
    ui_state_arrange(ui_state);
}

static void apply_special(struct ui_state *ui_state, wint_t key) {
    int page = MAX(focused(ui_state)->rows_shown, 1);
    if (key == KEY_UP || key == KEY_DOWN)
        move_selection(ui_state, key == KEY_UP ? -1 : 1);
    else if (key == KEY_PPAGE || key == KEY_NPAGE)
        move_selection(ui_state, key == KEY_PPAGE ? -page : page);
    else if (key == KEY_HOME || key == KEY_END)
        move_selection(ui_state, key == KEY_HOME ? INT32_MIN : INT32_MAX);
    else if (key == KEY_LEFT || key == KEY_RIGHT)
        fold(ui_state, key == KEY_LEFT);
    else if (key == KEY_BTAB)
        next_pane(ui_state, -1);
}

static void apply_character(struct ui_state *ui_state, wint_t key) {
    switch (key) {
    case '0':
        return show_pane(ui_state, PANE_ZONES, false);
    case '1' ... '0' + PANES:
        return show_pane(ui_state, key - '1', true);
    case '\t':
        return next_pane(ui_state, 1);
    case 'j':
    case 'k':
        return move_selection(ui_state, key == 'k' ? -1 : 1);
    case '\n':
        return drill(ui_state);
    case ESCAPE:
    case DELETE:
        return go_back(ui_state);
    case '<':
    case '>':
        return shift_sort(ui_state, key == '<' ? -1 : 1);
    case '+':
    case '-':
        return shift_since(ui_state, key == '-' ? -1 : 1);
    case 'r':
        focused(ui_state)->reversed ^= true;
        focused(ui_state)->selected = 0;
        return ui_state_arrange(ui_state);
    case CONTROL_L:
        clearok(stdscr, TRUE);
        return;
    default:
        ui_state->is_typing = key == '/';
        ui_state->is_paused ^= key == ' ';
        ui_state->shows_help = key == '?' || key == 'h';
        ui_state->quits = key == 'q';
    }
}

void keys_apply(struct ui_state *ui_state, wint_t key, bool is_special) {
    if (is_special && key == KEY_RESIZE)
        return;
    if (is_special ? key == KEY_BACKSPACE || key == KEY_ENTER : key == '\b') {
        key = key == KEY_ENTER ? '\n' : DELETE;
        is_special = false;
    }
    if (ui_state->shows_help)
        ui_state->shows_help = false;
    else if (is_special)
        apply_special(ui_state, key);
    else if (ui_state->is_typing)
        type(ui_state, key);
    else
        apply_character(ui_state, key);
}
