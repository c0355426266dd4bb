/* caveats.h: what every answer says about itself: which run it shows, what was lost, and why it
 * may be wrong or empty. */
#pragma once

#include "query/question.h"
#include "store/totals.h"

void caveats_title(struct selection *selection, struct table *table);
/* Sets the fields "lost" and "exact", and notes what makes the answer inexact. An answer that has a
 * reason of its own sets "exact" to false first. */
void caveats_add(struct selection *selection, const struct question_kind *kind,
                 struct table *table);
/* Notes why there are no @things, and says @how a program records them. */
void caveats_explain_nothing(struct selection *selection, struct table *table, const char *things,
                             const char *how);
void caveats_of_totals(const struct process *process, const struct totals *totals,
                       struct table *table);

#define HOW_TO_RECORD_ZONES                                                                        \
    "Mark some with PROFD_ZONE and link libprofclient, or build with -finstrument-functions and "  \
    "use `profctl record --functions`."
