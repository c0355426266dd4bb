/* turns.h: runs two commands in turns, and reads each pair of runs into the two sides of a
 * comparison. A coin decides which command goes first in each pair, so whatever the machine does is
 * as likely to favour one as the other.
 *
 * The commands get no input. Their output is hidden, unless one of them fails. */
#pragma once

#include "diff/noise.h"
#include "record/runner.h"

struct turns {
    struct runner *runner;
    const struct filter *filter;
    struct series series[SIDES];
    struct side *sides[SIDES]; /* they always have the same number of repeats */
    struct database *database;
    int streams[3];
};

/* @commands are lines for a shell. They, @runner and @filter must outlive the turns. */
int turns_new(struct turns **out, struct runner *runner, char *const commands[SIDES],
              const struct filter *filter, struct error *err);
void turns_free(struct turns *turns);
DEFINE_CLEANUP(struct turns *, turns_free)

/* Both fail if a command does, and return at once after a stop signal; see stops_were_asked(). */
/* Runs each command once, without recording. */
int turns_warm_up(struct turns *turns, struct error *err);
/* Adds a repeat to each side. It also fails if a run recorded nothing, or is inexact. A pair that a
 * stop signal cut short is removed from the store. */
int turns_add_pair(struct turns *turns, struct error *err);
