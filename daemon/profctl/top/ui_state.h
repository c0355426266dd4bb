/* ui_state.h: what `profctl top` shows and where the user is in it. keys.c changes it, and screen.c
 * draws it. */
#pragma once

#include "top/poller.h"

#include <wchar.h>

/* Enter goes to a narrower place, and Escape comes back. */
struct ui_place {
    enum pane focus;
    bool alone;                 /* the pane has the whole screen */
    const char *process, *root; /* a pid, and the tree's first zone; or NULL */
};

struct pane_state {
    struct pane_data *pane_data; /* NULL until there is an answer */
    GArray *order;               /* of the pane data's rows, as arranged */
    const char *sort;
    bool reversed;
    guint selected, first; /* in @order */
    int rows_shown;
};

struct ui_state {
    struct poller *poller;
    GHashTable *options; /* from the command line */
    struct ui_place place;
    GArray *way_back; /* of struct ui_place */
    struct pane_state panes[PANES];
    const char *since;
    GString *filter;
    GHashTable *folded;
    char *title, *trouble, *file;
    bool is_typing, shows_help, is_paused, quits;
};

struct ui_state *ui_state_new(struct poller *poller, GHashTable *options, struct ui_place place);
void ui_state_free(struct ui_state *ui_state);
DEFINE_CLEANUP(struct ui_state *, ui_state_free)

const char *pane_name(enum pane pane);
struct arrangement ui_state_arrangement(const struct ui_state *ui_state, enum pane pane);
/* Call these after changing what is wanted, and how it is arranged. */
void ui_state_ask(struct ui_state *ui_state);
void ui_state_arrange(struct ui_state *ui_state);
/* Returns whether there was a new reading. */
bool ui_state_refresh(struct ui_state *ui_state);
/* The options that ask for one pane. */
GHashTable *ui_state_options(const struct ui_state *ui_state, enum pane pane);

/* @key is one of curses's KEY_ codes if @is_special, and otherwise a character. */
void keys_apply(struct ui_state *ui_state, wint_t key, bool is_special);
/* Pairs of keys and what they do, ended by NULL. */
extern const char *const keys_help[];
void screen_start(void);
void screen_draw(struct ui_state *ui_state);
