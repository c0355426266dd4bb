/* columns.h: the columns that many answers have, so that their keys mean the same in all. Each
 * _COLUMNS macro has a _CELLS macro to match, for use inside TABLE_ROW(). */
#pragma once

#include "analysis/event_fields.h"
#include "store/read/catalog.h"
#include "table/table.h"
#include "trace/histogram.h"

struct label {
    char text[96];
};

struct label label_of_place(const struct site *site);             /* file.c:12 */
struct label label_of_address(uint64_t address);                  /* 0x7f00 */
struct label label_of_thread(const struct track_info *track);     /* its name, or else its id */
struct label label_of_value(struct cell value, const char *unit); /* 1.50 MiB */
/* "name/12" if @other, which may be NULL, is another thread of the same name. */
struct label label_of_thread_beside(const struct track_info *track, const struct track_info *other);
/* " in pid 12", or nothing if the catalog has no other process. */
struct label label_of_owner(const struct process *process);
/* Whether label_of_value() shows large values in larger units. */
bool unit_is_scaled(const char *unit);
/* An event's text, with a NUL at its end. The caller frees it. */
char *text_of_event(const struct event *event);

#define WHERE_COLUMN                                                                               \
    { "place", "WHERE", .style = STYLE_FOR_PEOPLE | STYLE_OPTIONAL | STYLE_KEEP_END | STYLE_IF_ANY }
#define PLACE_COLUMNS {"file"}, {"line"}, WHERE_COLUMN
#define PLACE_CELLS(site)                                                                          \
    CELL_STRING((site)->file), CELL_INT((site)->line), CELL_STRING(label_of_place(site).text)

/* A terminal shows the run and the process only if there are several. */
#define PROCESS_COLUMNS(catalog)                                                                   \
    {"run", (catalog)->runs->len > 1 ? "RUN" : NULL},                                              \
        {"pid", (catalog)->processes->len > 1 ? "PID" : NULL}, {                                   \
        "process", (catalog)->processes->len > 1 ? "PROCESS" : NULL, .style = STYLE_OPTIONAL       \
    }
#define PROCESS_CELLS(process)                                                                     \
    CELL_INT((process)->run->id), CELL_INT((process)->pid), CELL_STRING((process)->name)

#define THREAD_COLUMNS(title, how)                                                                 \
    {"tid"}, {"thread"}, {                                                                         \
        "thread_label", title, .style = STYLE_FOR_PEOPLE | (how)                                   \
    }
#define THREAD_CELLS(track)                                                                        \
    CELL_INT((track)->tid), CELL_STRING((track)->name), CELL_STRING(label_of_thread(track).text)

#define CELL_TIME(process, time) CELL_INT((time) - (process)->run->start)

static inline struct cell cell_percentile(const struct histogram *histogram, unsigned percent) {
    return histogram_is_empty(histogram) ? CELL_NONE
                                         : CELL_INT(histogram_percentile(histogram, percent));
}
