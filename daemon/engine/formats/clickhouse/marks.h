/* marks.h: the rows of profd_processes. Each tells of a process, and of how far it has been
 * shipped. A mark is sent only after the rows that it covers have arrived, so the shipper needs no
 * state of its own, and never writes to the store. */
#pragma once

#include "formats/clickhouse/clickhouse.h"

#define PROCESS_REMOVED "removed" /* from the store, before all of it was shipped */

/* Times are seconds since 1970. */
struct mark {
    int64_t store, process, version;
    const char *host;
    int64_t run, pid;
    const char *program, *labels, *state;
    int64_t start_time, end_time, shipped_time;
    int64_t was_reset;
    int64_t lost, lost_time;   /* zones that the program dropped, and when it last did */
    int64_t taken, taken_time; /* stretches that retention took first, and where the last ends */
    int64_t behind;            /* the store held more than has been shipped */
    int64_t windows_chunk;     /* closed windows are shipped up to this chunk */
    int64_t open_window;       /* the version of the open window that was shipped after them */
    int64_t zones_filter, zones_chunk; /* single zones that pass this filter, up to this chunk */
};

void marks_add_row(struct bytes *rows, const struct mark *mark);
/* Fills @marks, by process, with the store's from @first_process on, and earlier ones that are
 * unfinished or the newest. */
int marks_fetch(struct clickhouse *server, int64_t store, int64_t first_process, GHashTable *marks,
                GStringChunk *texts, struct error *err);
