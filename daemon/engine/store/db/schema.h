/* schema.h: the store's tables. The views, whose names are plural, are the promise to users; the
 * tables under them are not. */
#pragma once

#include "store/db/database.h"

/* How a process ended, as stored in process.state. */
#define PROCESS_RUNNING "running"
#define PROCESS_EXITED "exited"
#define PROCESS_KILLED "killed"
#define PROCESS_REPLACED "replaced"      /* by exec */
#define PROCESS_VANISHED "no clean exit" /* and nobody saw why */
#define PROCESS_INCOMPLETE "incomplete"  /* the daemon stopped first, and it has not rejoined */
#define PROCESS_IMPORTED "imported"
#define PROCESS_CUT_OFF "cut off"
#define PROCESS_CLIPPED "clipped" /* it ran on past the end of this excerpt */
#define CAUSE_DAEMON_KILLED "the daemon was killed"

/* How the cause starts if an imported file was damaged. Nothing else tells that such a process was
 * imported, so these words are part of the format. */
#define CAUSE_DAMAGED_IMPORT "its file "

/* The import of a damaged file leaves its processes incomplete. */
#define PROCESS_WAS_IMPORTED                                                                       \
    "state = '" PROCESS_IMPORTED "' OR cause GLOB '" CAUSE_DAMAGED_IMPORT "*'"
#define PROCESS_HAS_CRASHED "state IN ('" PROCESS_KILLED "', '" PROCESS_VANISHED "')"

/* The view zone_totals. A row for which @is_partial holds has only its self time. */
#define SELECT_ZONE_TOTALS(is_partial)                                                             \
    "SELECT p.run, p.id AS process_key, p.pid, s.name, s.file, s.line, s.category,"                \
    "  iif(t.partial, NULL, t.count) AS count,"                                                    \
    "  iif(t.partial, NULL, iif(t.late, t.total_ns, t.outermost_ns)) AS total_ns, t.self_ns,"      \
    "  iif(t.partial, NULL, t.min_ns) AS min_ns, iif(t.partial, NULL, t.max_ns) AS max_ns"         \
    "  FROM (SELECT *, " is_partial " AS partial FROM total) t"                                    \
    "  JOIN process p ON p.id = t.process"                                                         \
    "  JOIN site s ON s.process = t.process AND s.id = t.site WHERE t.count > 0 AND p.run > 0"

/* Of a row of `gap`; NULL if the site is still not traced. */
#define GAP_END "iif(resumed_ns > stopped_ns AND NOT dropped, resumed_ns, NULL)"

/* What a scan for @types reads of the chunk `c`. Opening one costs as much as reading 1 KiB. */
#define CHUNK_BYTES_READ(types)                                                                    \
    "max(1024, ifnull((SELECT length(data) FROM extract e WHERE e.process = c.process AND e.id = " \
    "c.id"                                                                                         \
    " AND e.types & c.types & " types " = c.types & " types "), length(c.data)))"

/* The tables whose rows belong to a process, by a column of that name. */
#define TABLES_OF_NAMES(X) X(site) X(sample_frame) X(stack)
#define TABLES_OF_EVENTS(X)                                                                        \
    X(chunk) X(extract) X(tracker_snapshot) X(outline) X(slice_outline) X(window)
#define TABLES_OF_FIGURES(X) X(total) X(loss) X(mistake) X(miss) X(gap) X(cost)
#define TABLES_OF_PROCESSES(X)                                                                     \
    TABLES_OF_NAMES(X) X(progress) X(track) TABLES_OF_EVENTS(X) TABLES_OF_FIGURES(X)

/* window.kept: how much of the window retention has left. SQL must spell these as numbers, or the
 * partial indexes would not be used. A window that is not a leaf has KEPT_SUMMARY once no window
 * below it has events. */
enum kept { KEPT_NOTHING = 0, KEPT_SUMMARY = 1, KEPT_EVENTS = 2 };
/* window.held: why retention has spared the window. */
enum held { HELD_NOT, HELD_BY_CRASH, HELD_BY_MISS, HELD_BY_PIN };

/* What a format after the first has added. Nothing else ever changes, which is why a reader can use
 * a file of an earlier format as it is. */
struct schema_addition {
    const char *type, *name, *definition; /* of a TABLE, or of a VIEW, which may replace one */
};

/* Ended by one whose name is NULL. */
extern const struct schema_addition schema_additions[];

void schema_create(struct database *database);
