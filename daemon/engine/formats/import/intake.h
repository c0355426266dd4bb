/* intake.h: what has been read of one file: its processes, tracks and sites, and its marks, which
 * wait in sorters. Parsers fill it; matching.h and nesting.h empty it. */
#pragma once

#include "formats/import/counts.h"
#include "formats/import/details.h"
#include "formats/import/sorter.h"

enum { INTAKE_MAX_PROCESSES = 1 << 14, INTAKE_MAX_TRACKS = 1 << 18 };
/* Times are counted by era, so that a few stray ones cannot push the rest out of range. */
enum { ERA_BITS = 56, ERAS = 1 << (64 - ERA_BITS) };

/* A pid or a tid: a number, or else a name. */
struct foreign_id {
    int64_t number;
    struct text name; /* its bytes are NULL for a number */
    uint32_t machine; /* of a pid; 0 for the one that recorded the trace */
};

struct intake_process {
    uint32_t index;
    int64_t pid;
    uint32_t machine;
    char *name, *command;           /* NULL if the file gives none */
    struct intake_track *own_track; /* for what belongs to no thread */
};

struct intake_track {
    uint32_t index;
    struct intake_process *process; /* may be set as late as the end of the file */
    enum track_kind kind;
    int64_t tid;
    char *name;
    struct intake_track *host; /* if set, its marks are stored on that track */
    bool is_async;             /* its slices are spans */
    int64_t last_time;
    /* Two zones that begin and end together nest as the file's other zones are written. */
    int64_t zone_start, zone_end, votes_for_inner_first;
};

struct intake {
    char *name, *trouble; /* why the reading stopped early, or NULL */
    const char *format;
    int64_t bytes, counts[IMPORT_COUNTS];
    GPtrArray *processes, *tracks;
    GArray *sites; /* of struct site_source; the first stands for none */
    GHashTable *processes_by_id, *tracks_by_id, *sites_by_key;
    GStringChunk *texts;
    size_t text_bytes;
    struct bytes decoded; /* the last text that was read as Latin-1 */
    struct spill *spill;
    struct sorter *halves; /* marks to be matched up */
    struct sorter *wholes; /* zones that came with a duration */
    struct sorter *others; /* the rest, and what matching makes */
    uint64_t order;
    __int128 epoch;
    struct era {
        int64_t marks, first, last;
    } eras[ERAS];
    int refusal;
    struct error why_refused;
};

struct intake *intake_new(const char *name, struct spill *spill);
void intake_free(struct intake *intake);
DEFINE_CLEANUP(struct intake *, intake_free)

/* Both take words that follow the file's name, and keep only the first call's. After the one, what
 * came before is imported; after the other, nothing is. */
void intake_stop(struct intake *intake, const char *format, ...) G_GNUC_PRINTF(2, 3);
void intake_refuse(struct intake *intake, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline bool intake_has_failed(const struct intake *intake) {
    return intake->refusal || intake->spill->failure;
}

/* These find or make. Past a limit they refuse the file, and still return something usable. */
struct intake_process *intake_process(struct intake *intake, struct foreign_id pid);
struct intake_track *intake_thread(struct intake *intake, struct intake_process *process,
                                   struct foreign_id tid);
struct intake_track *intake_own_track(struct intake *intake, struct intake_process *process);
/* With a made-up tid, and no process yet. */
struct intake_track *intake_new_track(struct intake *intake);
/* Replaces a process's or a track's name, unless @text is empty. */
void intake_name(char **name, struct text text);

uint64_t intake_hash(struct text text, uint64_t seed);
/* Past the limit on names, one site stands for all new ones. */
uint32_t intake_site(struct intake *intake, const struct site_source *source);

/* Sets a mark's time, and its duration unless that is 0 or endless. Returns false, having counted
 * the event as skipped, if they are out of range. */
bool intake_set_time(struct intake *intake, struct mark *mark, __int128 ns, __int128 duration);
/* Adds a mark as it is. */
void intake_add(struct intake *intake, struct intake_track *track, struct mark *mark,
                struct text text);
/* Adds a zone, a span, a half of either or a message, with its site and arguments. */
void intake_add_named(struct intake *intake, struct intake_track *track, struct mark *mark,
                      const struct site_source *site, struct details *details);
/* Adds a step of a flow, which is named "flow" if @site has no name. */
void intake_add_flow(struct intake *intake, struct intake_track *track, struct mark mark,
                     struct site_source site);
/* The first and last time of the marks to keep. Returns false if there are none. */
bool intake_range(const struct intake *intake, int64_t *first, int64_t *last);
