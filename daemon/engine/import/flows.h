/* flows.h: finds where each flow starts and finishes, for formats whose events only name the flows
 * that pass through them. */
#pragma once

#include "import/common/sorter.h"
#include "trace/event.h"

struct sorter *flows_new_links(struct spill *spill);
/* Takes an IMPORT_FLOW_LINK. */
void flows_add_link(struct sorter *links, const struct import_event *link);
/* Empties @links into @steps, each as an IMPORT_FLOW. */
void flows_resolve(struct sorter *links, struct sorter *steps);
