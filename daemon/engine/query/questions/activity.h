/* activity.h: what the running programs have done lately, a pane at a time, for `profctl top` and
 * other live viewers. Unlike other questions it counts --since back from the present, the same
 * moment for every run. Its cost grows with that stretch of time, and not with the runs' length. */
#pragma once

#include "query/question.h"

#define ACTIVITY_PANES "processes zones tree frames plots losses locks memory messages"
enum pane {
    PANE_PROCESSES,
    PANE_ZONES,
    PANE_TREE,
    PANE_FRAMES,
    PANE_PLOTS,
    PANE_LOSSES,
    PANE_LOCKS,
    PANE_MEMORY,
    PANE_MESSAGES,
    PANES
};

#define ACTIVITY_OPTIONS "run process label thread zone category where since "

/* The option "by" names the pane. */
extern const struct question_kind question_activity;
