/* follow.h: reading a selection, and then each new part of it as it is stored. The selection's
 * memory stays in proportion to the running processes, however long this goes on. */
#pragma once

#include "store/selection.h"

struct follow {
    struct selection *selection;
    int64_t processes_begun; /* in the whole store, as of the last step */
    bool missed_processes;   /* the last step found that some were removed before they were read */
};

/* With @from_now, what is stored already is passed over. */
struct follow follow_start(struct selection *selection, bool from_now);
/* Moves on to what has been stored since; new cursors then give just that. It frees the processes
 * that ended before the last step. */
int follow_step(struct follow *follow, struct error *err);
/* Whether no more can come: the selection is of one run, and that has ended. */
bool follow_has_ended(const struct follow *follow);
