#include "top/board.h"

#include "base/map.h"
#include "base/text.h"

#include <curses.h>

enum { PAIR_HEADER = 1, PAIR_WARNING };
enum { ESCAPE_DELAY_MS = 50, SHARE_OF_SMALL_PANES = 7 };
#define PATIENCE_NS INT64_C(2000000000)

#define HEADER (A_BOLD | COLOR_PAIR(PAIR_HEADER))
#define WARNING (A_BOLD | COLOR_PAIR(PAIR_WARNING))

void screen_start(void) {
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    const char *no_color = getenv("NO_COLOR");
    if ((no_color && no_color[0]) || !has_colors())
        return;
    start_color();
    use_default_colors();
    init_pair(PAIR_HEADER, COLOR_CYAN, -1);
    init_pair(PAIR_WARNING, COLOR_YELLOW, -1);
}

/* All text reaches the terminal through here. Returns the column after it. */
static int put(int line, int column, attr_t style, const char *text) {
    if (column >= COLS)
        return column;
    g_autofree char *safe = text_for_terminal(text);
    g_autofree char *clipped = text_clip(safe, COLS - column, FALSE);
    attrset(style);
    mvaddstr(line, column, clipped);
    attrset(A_NORMAL);
    return column + text_width(clipped);
}

static void draw_tabs(const struct board *board, int line) {
    int column = put(line, 0, board->place.alone ? A_DIM : A_REVERSE, "0 all");
    for (enum pane pane = 0; pane < PANES; pane++) {
        g_autofree char *tab = g_strdup_printf("%d %s", pane + 1, pane_name(pane));
        bool chosen = board->place.alone && board->place.focus == pane;
        column = put(line, column + 2, chosen ? A_REVERSE : A_DIM, tab);
    }
}

static void draw_title(const struct board *board) {
    g_autoptr(GString) title = g_string_new(board->title ? board->title : "profctl top");
    if (board->place.process)
        g_string_append_printf(title, "; pid %s", board->place.process);
    if (board->place.root)
        g_string_append_printf(title, "; inside %s", board->place.root);
    if (board->file)
        g_string_append_printf(title, "; reading %s", board->file);
    put(0, board->is_paused ? put(0, 0, WARNING, "Paused. ") : 0, A_BOLD, title->str);
}

static const char *first_warning(const struct board *board) {
    for (enum pane pane = 0; pane < PANES; pane++)
        if (board->panes[pane].sheet)
            POINTERS_FOR_EACH(const struct note, note, board->panes[pane].sheet->table->notes)
                if (note->severity == NOTE_INEXACT)
                    return note->text;
    return NULL;
}

/* Returns how many lines it took. */
static int draw_footer(const struct board *board) {
    int64_t waited = poller_waited_ns(board->poller);
    g_autofree char *slow = waited > PATIENCE_NS
                                ? g_strdup_printf("No answer for %d s.", (int)(waited / 1000000000))
                                : NULL;
    const char *warning = slow ? slow : board->trouble ? board->trouble : first_warning(board);
    if (warning)
        put(LINES - 2, 0, WARNING, warning);
    int column = 0;
    if (board->is_typing || board->filter->len)
        column = put(LINES - 1, put(LINES - 1, 0, A_BOLD, "/"), A_BOLD, board->filter->str);
    if (board->is_typing)
        put(LINES - 1, column, A_REVERSE, " ");
    put(LINES - 1, column ? column + 3 : 0, A_DIM,
        board->is_typing ? "Enter keep  Esc clear"
                         : "Enter drill  Esc back  Tab pane  < > sort  / filter  + - time  ? keys  "
                           "q quit");
    return 1 + (warning != NULL);
}

static void draw_paragraph(int line, int height, const char *text) {
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    int column = 0;
    for (char **word = words; *word && height > 0; word++) {
        if (column > 0 && column + text_width(*word) > COLS)
            column = 0, line++, height--;
        if (height > 0)
            column = put(line, column, A_NORMAL, *word) + 1;
    }
}

static void explain_nothing(const struct board *board, const struct pane_state *state, int line,
                            int height) {
    const struct table *table = state->sheet ? state->sheet->table : NULL;
    draw_paragraph(line, height,
                   !table              ? (board->trouble ? board->trouble : "")
                   : table->rows_added ? "No name has that in it; Esc clears the filter."
                   : table->notes->len ? table_note_text(table, 0)
                                       : "");
}

static void draw_pane(struct board *board, enum pane pane, int line, int height) {
    struct pane_state *state = &board->panes[pane];
    if (!state->order || state->order->len == 0)
        return explain_nothing(board, state, line, height);
    guint rows = (guint)CLAMP(height - 1, 1, (int)state->order->len);
    state->rows_shown = (int)rows;
    state->first = MIN(state->first, MIN(state->selected, state->order->len - rows));
    state->first = MAX(state->first + rows, state->selected + 1) - rows;
    struct arrangement how = board_arrangement(board, pane);
    g_auto(GStrv) lines = sheet_lines(state->sheet, &how, state->order, state->first, rows, COLS);
    for (guint i = 0; i <= rows && (int)i < height && lines[i]; i++) {
        put(line + (int)i, 0, i == 0 ? HEADER : A_NORMAL, lines[i]);
        if (pane == board->place.focus && state->first + i == state->selected + 1)
            mvchgat(line + (int)i, 0, -1, A_REVERSE, 0, NULL);
    }
}

/* The line under a pane says what did not fit. */
static void draw_rest(const struct pane_state *state, enum pane pane, int line) {
    guint rest =
        state->rows_shown ? state->order->len - state->first - (guint)state->rows_shown : 0;
    g_autofree char *text = g_strdup_printf("%s more %s", text_count(rest).text,
                                            pane == PANE_TREE ? "below" : pane_name(pane));
    if (rest)
        put(line, 0, A_DIM, text);
}

/* The small panes take what they need, up to a share of the screen, and the zones get the rest. */
static void draw_all(struct board *board, int line, int end) {
    static const enum pane small[] = {PANE_PROCESSES, PANE_LOSSES, PANE_FRAMES, PANE_PLOTS};
    int most = MAX((end - line) / SHARE_OF_SMALL_PANES, 1), least_for_zones = (end - line) / 3;
    for (size_t i = 0; i < G_N_ELEMENTS(small); i++) {
        const struct pane_state *state = &board->panes[small[i]];
        int rows = state->order ? MIN((int)state->order->len, most) : 0;
        rows = MIN(rows, end - line - least_for_zones - 2);
        if (rows <= 0)
            continue;
        draw_pane(board, small[i], line, rows + 1);
        draw_rest(state, small[i], line + rows + 1);
        line += rows + 2;
    }
    draw_pane(board, PANE_ZONES, line, end - line - 1);
    draw_rest(&board->panes[PANE_ZONES], PANE_ZONES, end - 1);
}

static void draw_help(int line, int end) {
    for (const char *const *help = keys_help; *help && line < end; help += 2, line++) {
        put(line, 0, HEADER, help[0]);
        put(line, 12, A_NORMAL, help[1]);
    }
}

void screen_draw(struct board *board) {
    erase();
    for (enum pane pane = 0; pane < PANES; pane++)
        board->panes[pane].rows_shown = 0;
    int end = LINES - draw_footer(board);
    draw_title(board);
    draw_tabs(board, 1);
    if (board->shows_help) {
        draw_help(2, end);
    } else if (board->place.alone) {
        draw_pane(board, board->place.focus, 2, end - 3);
        draw_rest(&board->panes[board->place.focus], board->place.focus, end - 1);
    } else {
        draw_all(board, 2, end);
    }
    refresh();
}
