#include "top/board.h"

#include "proto/quantity.h"

#include <curses.h>
#include <inttypes.h>

enum { ESCAPE = 27, DELETE = 127, CONTROL_L = 12, CONTROL_U = 21, LONGEST_FILTER = 200 };

/* clang-format off */
const char *const keys_help[] = {
    "1 to 6",      "one pane alone: processes, zones, tree, frames, plots, losses",
    "0",           "all panes but the tree",
    "Tab",         "the next pane",
    "Up Down",     "move the mark; so do j, k, PgUp, PgDn, Home and End",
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

static struct pane_state *focused(struct board *board) {
    return &board->panes[board->place.focus];
}

static bool marked_row(struct board *board, guint *row) {
    const struct pane_state *state = focused(board);
    if (!state->order || state->order->len == 0)
        return false;
    *row = g_array_index(state->order, guint, state->selected);
    return true;
}

static void move_mark(struct board *board, int64_t rows) {
    struct pane_state *state = focused(board);
    if (state->order && state->order->len > 0)
        state->selected = (guint)CLAMP(state->selected + rows, 0, (int64_t)state->order->len - 1);
}

static void go_to(struct board *board, struct place place) {
    if (place.root != board->place.root)
        board->panes[PANE_TREE].selected = 0;
    board->place = place;
    board_ask(board);
    board_arrange(board);
}

static void show_pane(struct board *board, enum pane pane, bool alone) {
    go_to(board, (struct place){pane, alone, board->place.process});
}

static void next_pane(struct board *board, int step) {
    enum pane pane = board->place.focus;
    do
        pane = (pane + PANES + step) % PANES;
    while (!board->place.alone && (!board->panes[pane].rows_shown && pane != board->place.focus));
    if (board->place.alone)
        show_pane(board, pane, true);
    else
        board->place.focus = pane;
}

/* The texts are interned, since the poller may still be sending them after the user has left. */
static void drill(struct board *board) {
    guint row;
    if (!marked_row(board, &row))
        return;
    struct place place = board->place;
    struct cell pid = sheet_cell(focused(board)->sheet, row, "pid");
    struct cell name = sheet_cell(focused(board)->sheet, row, "name");
    g_autofree char *digits = g_strdup_printf("%" PRId64, pid.integer);
    if (pid.type == CELL_INTEGER)
        place.process = g_intern_string(digits);
    place.alone = place.focus == PANE_ZONES || place.focus == PANE_TREE;
    place.focus = place.alone ? PANE_TREE : PANE_ZONES;
    place.root = place.alone && name.type == CELL_TEXT ? g_intern_string(name.text) : NULL;
    if (place.focus == board->place.focus && place.root == board->place.root)
        return;
    g_array_append_val(board->way_back, board->place);
    g_string_truncate(board->filter, 0);
    go_to(board, place);
}

static void go_back(struct board *board) {
    if (board->filter->len) {
        g_string_truncate(board->filter, 0);
        board_arrange(board);
    } else if (board->way_back->len) {
        struct place place = g_array_index(board->way_back, struct place, board->way_back->len - 1);
        g_array_set_size(board->way_back, board->way_back->len - 1);
        go_to(board, place);
    } else if (board->place.alone) {
        show_pane(board, PANE_ZONES, false);
    }
}

static void fold(struct board *board, bool folds) {
    guint row;
    if (board->place.focus != PANE_TREE || !marked_row(board, &row))
        return;
    g_autofree char *path = sheet_identify(focused(board)->sheet, row);
    if (folds)
        g_hash_table_add(board->folded, STEAL(path));
    else
        g_hash_table_remove(board->folded, path);
    board_arrange(board);
}

static void shift_sort(struct board *board, int step) {
    struct pane_state *state = focused(board);
    if (!state->sheet)
        return;
    state->sort = sheet_next_column(state->sheet, state->sort, step);
    if (!state->sort)
        state->sort = sheet_next_column(state->sheet, NULL, step);
    state->selected = 0;
    if (board->place.focus == PANE_TREE)
        board_ask(board);
    board_arrange(board);
}

/* The time that a --since covers. One that counts from the start is taken for the longest. */
static uint64_t length_of(const char *since) {
    uint64_t ns = UINT64_MAX;
    if (since[0] == '-')
        quantity_parse_time(since + 1, strlen(since + 1), &ns);
    return ns;
}

static void shift_since(struct board *board, int step) {
    static const char *const stretches[] = {"-1s", "-5s", "-15s", "-60s", "-600s", "0s"};
    int count = G_N_ELEMENTS(stretches);
    uint64_t present = length_of(board->since ? board->since : stretches[1]);
    for (int i = step > 0 ? 0 : count - 1; i >= 0 && i < count; i += step) {
        if (step > 0 ? length_of(stretches[i]) <= present : length_of(stretches[i]) >= present)
            continue;
        board->since = stretches[i];
        return board_ask(board);
    }
}

static void type(struct board *board, wint_t key) {
    GString *filter = board->filter;
    if (key == '\n' || key == ESCAPE)
        board->is_typing = false;
    if (key == ESCAPE || key == CONTROL_U)
        g_string_truncate(filter, 0);
    else if (key == DELETE && filter->len)
        g_string_truncate(filter,
                          (gsize)(g_utf8_prev_char(filter->str + filter->len) - filter->str));
    else if (g_unichar_isprint(key) && filter->len < LONGEST_FILTER)
        g_string_append_unichar(filter, key);
    board_arrange(board);
}

static void apply_special(struct board *board, wint_t key) {
    int page = MAX(focused(board)->rows_shown, 1);
    if (key == KEY_UP || key == KEY_DOWN)
        move_mark(board, key == KEY_UP ? -1 : 1);
    else if (key == KEY_PPAGE || key == KEY_NPAGE)
        move_mark(board, key == KEY_PPAGE ? -page : page);
    else if (key == KEY_HOME || key == KEY_END)
        move_mark(board, key == KEY_HOME ? INT32_MIN : INT32_MAX);
    else if (key == KEY_LEFT || key == KEY_RIGHT)
        fold(board, key == KEY_LEFT);
    else if (key == KEY_BTAB)
        next_pane(board, -1);
}

static void apply_character(struct board *board, wint_t key) {
    switch (key) {
    case '0':
        return show_pane(board, PANE_ZONES, false);
    case '1' ... '0' + PANES:
        return show_pane(board, key - '1', true);
    case '\t':
        return next_pane(board, 1);
    case 'j':
    case 'k':
        return move_mark(board, key == 'k' ? -1 : 1);
    case '\n':
        return drill(board);
    case ESCAPE:
    case DELETE:
        return go_back(board);
    case '<':
    case '>':
        return shift_sort(board, key == '<' ? -1 : 1);
    case '+':
    case '-':
        return shift_since(board, key == '-' ? -1 : 1);
    case 'r':
        focused(board)->reversed ^= true;
        focused(board)->selected = 0;
        return board_arrange(board);
    case CONTROL_L:
        clearok(stdscr, TRUE);
        return;
    default:
        board->is_typing = key == '/';
        board->is_paused ^= key == ' ';
        board->shows_help = key == '?' || key == 'h';
        board->quits = key == 'q';
    }
}

void keys_apply(struct board *board, wint_t key, bool is_special) {
    if (is_special && key == KEY_RESIZE)
        return;
    if (is_special ? key == KEY_BACKSPACE || key == KEY_ENTER : key == '\b') {
        key = key == KEY_ENTER ? '\n' : DELETE;
        is_special = false;
    }
    if (board->shows_help)
        board->shows_help = false;
    else if (is_special)
        apply_special(board, key);
    else if (board->is_typing)
        type(board, key);
    else
        apply_character(board, key);
}
