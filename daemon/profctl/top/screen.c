#include "top/ui_state.h"

#include "base/map.h"
#include "base/text.h"
#include "query/questions/frame_graph.h"
#include "table/render.h"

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

/* Tab 0 is that of all panes. The caller frees the text. */
static char *tab_text(int tab) {
    enum { WIDTH_OF_LONG_TABS = 97 };
    static const char *const short_names[PANES] = {
        [PANE_PROCESSES] = "procs", [PANE_MEMORY] = "mem", [PANE_MESSAGES] = "msgs"};
    bool is_narrow = COLS < WIDTH_OF_LONG_TABS;
    const char *name = tab == 0                            ? "all"
                       : is_narrow && short_names[tab - 1] ? short_names[tab - 1]
                                                           : pane_name(tab - 1);
    return g_strdup_printf("%d %s%s", tab, name, is_narrow ? " " : "  ");
}

/* The first tabs are left out if the chosen one would not fit after them. */
static void draw_tabs(const struct ui_state *ui_state, int line) {
    int chosen = ui_state->place.alone ? (int)ui_state->place.focus + 1 : 0, first = 0;
    int columns[PANES + 2] = {0};
    g_auto(GStrv) tabs = g_new0(char *, PANES + 2);
    for (int tab = 0; tab <= PANES; tab++) {
        tabs[tab] = tab_text(tab);
        columns[tab + 1] = columns[tab] + text_width(tabs[tab]);
    }
    while (first < chosen && columns[chosen + 1] - columns[first] > COLS)
        first++;
    for (int tab = first; tab <= PANES; tab++)
        put(line, columns[tab] - columns[first], tab == chosen ? A_REVERSE : A_DIM,
            g_strchomp(tabs[tab]));
}

static void draw_title(const struct ui_state *ui_state) {
    g_autoptr(GString) title = g_string_new(ui_state->title ? ui_state->title : "profctl top");
    if (ui_state->place.process)
        g_string_append_printf(title, "; pid %s", ui_state->place.process);
    if (ui_state->place.root)
        g_string_append_printf(title, "; inside %s", ui_state->place.root);
    if (ui_state->file)
        g_string_append_printf(title, "; reading %s", ui_state->file);
    put(0, ui_state->is_paused ? put(0, 0, WARNING, "Paused. ") : 0, A_BOLD, title->str);
}

static const char *first_note(const struct ui_state *ui_state, bool of_deadlock) {
    for (enum pane pane = 0; pane < PANES; pane++)
        if (ui_state->panes[pane].pane_data)
            POINTERS_FOR_EACH(const struct note, note,
                              ui_state->panes[pane].pane_data->table->notes)
                if (of_deadlock ? note->code == NOTE_DEADLOCK : note->severity == NOTE_INEXACT)
                    return note->text;
    return NULL;
}

/* Draws it above the line @end, on at most a third of the screen. Returns its first line. */
static int draw_deadlock(const struct ui_state *ui_state, int end) {
    const char *text = first_note(ui_state, true);
    g_auto(GStrv) lines = text ? render_wrap(text, COLS) : NULL;
    int count = lines ? MIN((int)g_strv_length(lines), LINES / 3) : 0;
    for (int i = 0; i < count; i++)
        put(end - count + i, 0, WARNING, lines[i]);
    return end - count;
}

/* Returns how many lines it took. */
static int draw_footer(const struct ui_state *ui_state) {
    int64_t waited = poller_waited_ns(ui_state->poller);
    g_autofree char *slow = waited > PATIENCE_NS
                                ? g_strdup_printf("No answer for %d s.", (int)(waited / 1000000000))
                                : NULL;
    const char *warning = slow                ? slow
                          : ui_state->trouble ? ui_state->trouble
                                              : first_note(ui_state, false);
    if (warning)
        put(LINES - 2, 0, WARNING, warning);
    int column = 0;
    if (ui_state->is_typing || ui_state->filter->len)
        column = put(LINES - 1, put(LINES - 1, 0, A_BOLD, "/"), A_BOLD, ui_state->filter->str);
    if (ui_state->is_typing)
        put(LINES - 1, column, A_REVERSE, " ");
    put(LINES - 1, column ? column + 3 : 0, A_DIM,
        ui_state->is_typing
            ? "Enter keep  Esc clear"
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

static void explain_nothing(const struct ui_state *ui_state, const struct pane_state *state,
                            int line, int height) {
    const struct table *table = state->pane_data ? state->pane_data->table : NULL;
    draw_paragraph(line, height,
                   !table              ? (ui_state->trouble ? ui_state->trouble : "")
                   : table->rows_added ? "No name has that in it; Esc clears the filter."
                   : table->notes->len ? table_note_text(table, 0)
                                       : "");
}

static void draw_pane(struct ui_state *ui_state, enum pane pane, int line, int height) {
    struct pane_state *state = &ui_state->panes[pane];
    if (!state->order || state->order->len == 0)
        return explain_nothing(ui_state, state, line, height);
    guint rows = (guint)CLAMP(height - 1, 1, (int)state->order->len);
    state->rows_shown = (int)rows;
    state->first = MIN(state->first, MIN(state->selected, state->order->len - rows));
    state->first = MAX(state->first + rows, state->selected + 1) - rows;
    struct arrangement how = ui_state_arrangement(ui_state, pane);
    g_auto(GStrv) lines =
        pane_data_lines(state->pane_data, &how, state->order, state->first, rows, COLS);
    for (guint i = 0; i <= rows && (int)i < height && lines[i]; i++) {
        put(line + (int)i, 0, i == 0 ? HEADER : A_NORMAL, lines[i]);
        if (pane == ui_state->place.focus && state->first + i == state->selected + 1)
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

/* Draws the selected row's graph below the room that the rows need. Returns its first line, or
 * @end if it does not fit. */
static int draw_frame_graph(const struct pane_state *state, int line, int end) {
    enum { SCALE_WIDTH = 9, LEAST_HEIGHT = 3, MOST_HEIGHT = 20 };
    if (!state->order || state->order->len == 0)
        return end;
    guint row = g_array_index(state->order, guint, state->selected);
    struct cell points = pane_data_cell(state->pane_data, row, "graph_ns");
    int first = line + MIN((int)state->order->len + 2, (end - line) / 2);
    int height = MIN(end - first - 1, MOST_HEIGHT), width = COLS - SCALE_WIDTH;
    if (points.type != CELL_TEXT || height < LEAST_HEIGHT || width <= 0)
        return end;
    struct frame_graph graph = frame_graph_load(points.text);
    put(first, 0, HEADER, "LONGEST FRAME AT EACH MOMENT, OLDEST FIRST");
    for (int i = 0; i < height; i++) {
        g_autofree char *bars = frame_graph_draw(&graph, width, height - 1 - i, height);
        if (i % 4 == 0)
            put(first + 1 + i, 0, A_DIM,
                text_duration(frame_graph_column(&graph, 0, 1) / height * (height - i)).text);
        put(first + 1 + i, SCALE_WIDTH, A_NORMAL, bars);
    }
    return first;
}

/* The small panes take what they need, up to a share of the screen, and the zones get the rest. */
static void draw_all(struct ui_state *ui_state, int line, int end) {
    static const enum pane small[] = {PANE_PROCESSES, PANE_LOSSES, PANE_FRAMES, PANE_PLOTS,
                                      PANE_MESSAGES};
    int most = MAX((end - line) / SHARE_OF_SMALL_PANES, 1), least_for_zones = (end - line) / 3;
    for (size_t i = 0; i < G_N_ELEMENTS(small); i++) {
        const struct pane_state *state = &ui_state->panes[small[i]];
        int rows = state->order ? MIN((int)state->order->len, most) : 0;
        rows = MIN(rows, end - line - least_for_zones - 2);
        if (rows <= 0)
            continue;
        draw_pane(ui_state, small[i], line, rows + 1);
        draw_rest(state, small[i], line + rows + 1);
        line += rows + 2;
    }
    draw_pane(ui_state, PANE_ZONES, line, end - line - 1);
    draw_rest(&ui_state->panes[PANE_ZONES], PANE_ZONES, end - 1);
}

static void draw_help(int line, int end) {
    for (const char *const *help = keys_help; *help && line < end; help += 2, line++) {
        put(line, 0, HEADER, help[0]);
        put(line, 12, A_NORMAL, help[1]);
    }
}

void screen_draw(struct ui_state *ui_state) {
    erase();
    for (enum pane pane = 0; pane < PANES; pane++)
        ui_state->panes[pane].rows_shown = 0;
    int end = draw_deadlock(ui_state, LINES - draw_footer(ui_state));
    draw_title(ui_state);
    draw_tabs(ui_state, 1);
    if (ui_state->shows_help) {
        draw_help(2, end);
    } else if (ui_state->place.alone) {
        if (ui_state->place.focus == PANE_FRAMES)
            end = draw_frame_graph(&ui_state->panes[PANE_FRAMES], 2, end);
        draw_pane(ui_state, ui_state->place.focus, 2, end - 3);
        draw_rest(&ui_state->panes[ui_state->place.focus], ui_state->place.focus, end - 1);
    } else {
        draw_all(ui_state, 2, end);
    }
    refresh();
}
