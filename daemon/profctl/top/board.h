/* board.h: what `profctl top` shows and where the user is in it. keys.c changes it, and screen.c
 * draws it. */
#pragma once

#include "top/poller.h"

#include <wchar.h>

/* Enter goes to a narrower place, and Escape comes back. */
struct place {
    enum pane focus;
    bool alone;                 /* the pane has the whole screen */
    const char *process, *root; /* a pid, and the tree's first zone; or NULL */
};

struct pane_state {
    struct sheet *sheet; /* NULL until there is an answer */
    GArray *order;       /* of the sheet's rows, as arranged */
    const char *sort;
    bool reversed;
    guint selected, first; /* in @order */
    int rows_shown;
};

struct board {
    struct poller *poller;
    GHashTable *options; /* from the command line */
    struct place place;
    GArray *way_back; /* of struct place */
    struct pane_state panes[PANES];
    const char *since;
    GString *filter;
    GHashTable *folded;
    char *title, *trouble, *file;
    bool is_typing, shows_help, is_paused, quits;
};

struct board *board_new(struct poller *poller, GHashTable *options, struct place place);
void board_free(struct board *board);
DEFINE_CLEANUP(struct board *, board_free)

const char *pane_name(enum pane pane);
struct arrangement board_arrangement(const struct board *board, enum pane pane);
/* Call these after changing what is wanted, and how it is arranged. */
void board_ask(struct board *board);
void board_arrange(struct board *board);
/* Returns whether there was a new reading. */
bool board_refresh(struct board *board);
/* The options that ask for one pane. */
GHashTable *board_options(const struct board *board, enum pane pane);

/* @key is one of curses's KEY_ codes if @is_special, and otherwise a character. */
void keys_apply(struct board *board, wint_t key, bool is_special);
/* Pairs of keys and what they do, ended by NULL. */
extern const char *const keys_help[];
void screen_start(void);
void screen_draw(struct board *board);
