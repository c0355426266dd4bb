#include "import/import.h"

#include "base/map.h"
#include "base/text.h"
#include "import/parsers.h"
#include "import/writer.h"
#include "query/warnings.h"

#include <errno.h>

enum { SORTER_BYTES = 40 << 20, FILES_NAMED = 10 };
#define RUN_START INT64_C(1000000000)
/* Files whose first events are further apart than this cannot have used the same clock. */
#define SAME_CLOCK_NS (INT64_C(1000000000) * 365 * 24 * 3600)

struct import {
    const struct import_progress *progress;
    struct spill *spill;
    GPtrArray *files;
};

static const struct {
    const char *key, *words; /* a column's heading, or else the words of a note */
} counts[IMPORT_COUNTS] = {
    [IMPORTED_ZONES] = {"zones", "ZONES"},
    [IMPORTED_SPANS] = {"spans", "SPANS"},
    [IMPORTED_PLOTS] = {"plot_values", "PLOT VALUES"},
    [IMPORTED_MESSAGES] = {"messages", "MESSAGES"},
    [IMPORTED_FLOWS] = {"flow_steps", "FLOW STEPS"},
    [SKIPPED_KINDS] = {"other_kinds", "events of kinds that profd does not keep, such as samples, "
                                      "objects and layout hints"},
    [SKIPPED_MALFORMED] = {"malformed",
                           "events without a usable phase, time, duration, id or value"},
    [SKIPPED_ENDS] = {"surplus_ends", "ends that match no open begin"},
    [SKIPPED_TOTALS] = {"clang_totals",
                        "clang's \"Total ...\" sums, which would count its work twice"},
    [SKIPPED_TIMES] = {"stray_times", "events years away from the rest, or years long"},
    [SKIPPED_PACKETS] = {"other_packets", "packets that hold no track event"},
    [SKIPPED_GAPS] = {"gaps", "gaps where the recorder dropped packets"},
    [SKIPPED_BY_RECORDER] = {"recorder_losses", "losses that the recorder counted, such as chunks "
                                                "that a full buffer overwrote or discarded"},
    [SKIPPED_STATELESS] = {"stateless_packets",
                           "packets that depend on earlier ones that are missing"},
    [SKIPPED_CLOCKLESS] = {"unknown_clocks",
                           "events on a clock that no snapshot ties to the trace's"},
    [REPAIRED_BRACKETS] = {"unclosed", "files without their closing bracket"},
    [REPAIRED_COMMAS] = {"trailing_commas", "commas before a closing bracket"},
    [REPAIRED_NON_NUMBERS] = {"non_numbers", "NaN and Infinity, which JSON lacks, read as numbers"},
    [REPAIRED_UNENDED] = {"never_ended", "begins without an end, left open"},
    [REPAIRED_ABANDONED] = {"abandoned",
                            "begins without an end, abandoned as the zone around them ended"},
    [REPAIRED_OVERLAPS] = {"overlaps", "slices that overlap without nesting, kept as spans"},
    [REPAIRED_ROUNDING] = {"ends_trimmed",
                           "slices that ended up to 1 us too late to nest, trimmed"},
    [REPAIRED_LATIN1] = {"latin1", "names and texts that are not UTF-8, read as Latin-1"},
    [REPAIRED_TEXTS] = {"texts_cut", "names over 4 KiB and arguments over 16 KiB, cut"},
    [REPAIRED_NAMES] = {"names_over_limit",
                        "events past the limit on names, called \"(too many names)\""},
    [REPAIRED_NAMELESS] = {"nameless", "slices without a name, called \"(no name)\""},
    [REPAIRED_CLOCKS] = {"moved",
                         "files on another clock than the first, moved to the run's start"},
    [REPAIRED_MACHINE_CLOCKS] =
        {"unsynced_machines",
         "machines whose clock nothing ties to the host's, taken to agree with it"},
};

void import_free(struct import *import) {
    if (!import)
        return;
    g_ptr_array_unref(import->files);
    spill_free(import->spill);
    g_free(import);
}

int import_read(struct import **out, char *const *paths, const struct import_progress *progress,
                struct error *err) {
    CLEANUP(import_free) struct import *import = g_new(struct import, 1);
    *import = (struct import){progress, spill_new(SORTER_BYTES),
                              g_ptr_array_new_with_free_func((GDestroyNotify)import_state_free)};
    for (; *paths; paths++) {
        CLEANUP(source_free) struct source *source = NULL;
        TRY(source_new(&source, *paths, progress, err));
        struct import_state *state =
            import_state_new(strcmp(*paths, "-") ? *paths : "standard input", import->spill);
        g_ptr_array_add(import->files, state);
        TRY(parsers_read(source, state, err));
        if (paths[1]) {
            sorter_flush(state->complete_zones);
            sorter_flush(state->others);
        }
    }
    *out = STEAL(import);
    return 0;
}

static __int128 first_time(const struct import_state *state) {
    int64_t first = 0, last;
    import_state_range(state, &first, &last);
    return state->epoch + first;
}

static bool is_on_first_clock(const struct import *import, const struct import_state *state) {
    __int128 apart = first_time(state) - first_time(import->files->pdata[0]);
    return ABS(apart) < SAME_CLOCK_NS;
}

static int store_files(struct import *import, struct import_writer *writer, struct error *err) {
    __int128 earliest = first_time(import->files->pdata[0]);
    POINTERS_FOR_EACH(const struct import_state, state, import->files)
        if (is_on_first_clock(import, state))
            earliest = MIN(earliest, first_time(state));
    struct batch_sink sink = import_writer_sink(writer);
    POINTERS_FOR_EACH(struct import_state, state, import->files) {
        bool keeps_its_place = is_on_first_clock(import, state);
        state->counts[REPAIRED_CLOCKS] = !keeps_its_place;
        TRY(nest_zones(state,
                       RUN_START + (keeps_its_place ? (int64_t)(first_time(state) - earliest) : 0),
                       &sink, import->progress, err));
    }
    return 0;
}

static char *command_of(const struct import *import) {
    const struct import_state *first = import->files->pdata[0];
    return import->files->len == 1 ? g_strdup(first->name)
                                   : g_strdup_printf("%s and %s more", first->name,
                                                     text_count(import->files->len - 1).text);
}

static void add_columns(struct table *summary) {
    TABLE_COLUMNS(summary, {"file", "FILE", .style = STYLE_KEEP_END}, {"format", "FORMAT"},
                  {"size_bytes", "SIZE", UNIT_BYTES, STYLE_OPTIONAL}, {"trouble"});
    for (int count = 0; count < IMPORT_COUNTS; count++)
        TABLE_COLUMNS(summary,
                      {counts[count].key, count < FIRST_SKIPPED ? counts[count].words : NULL,
                       UNIT_COUNT, count == IMPORTED_ZONES ? 0 : STYLE_IF_ANY});
    TABLE_COLUMNS(summary, {"skipped", "SKIPPED", UNIT_COUNT},
                  {"repaired", "REPAIRED", UNIT_COUNT});
}

static void add_row(struct table *summary, const struct import_state *state) {
    enum { FIRST_COUNT = 4, SKIPPED = FIRST_COUNT + IMPORT_COUNTS, REPAIRED, CELLS };
    struct cell cells[CELLS] = {
        CELL_STRING(state->name), CELL_STRING(state->format),
        CELL_INT(state->bytes),   state->trouble ? CELL_STRING(state->trouble) : CELL_NONE,
        [SKIPPED] = CELL_INT(0),  CELL_INT(0)};
    for (int count = 0; count < IMPORT_COUNTS; count++) {
        cells[FIRST_COUNT + count] = CELL_INT(state->counts[count]);
        if (count >= FIRST_SKIPPED)
            cells[count < FIRST_REPAIRED ? SKIPPED : REPAIRED].integer += state->counts[count];
    }
    table_add_row(summary, cells, CELLS);
}

static void add_notes(const struct import *import, struct table *summary, int64_t lost) {
    int64_t troubled = 0;
    POINTERS_FOR_EACH(const struct import_state, state, import->files)
        if (state->trouble && ++troubled <= FILES_NAMED)
            table_note_inexact(summary, NOTE_DAMAGED, "%s %s. What could be read was imported.",
                               state->name, state->trouble);
    if (troubled > FILES_NAMED)
        table_note(summary, NOTE_DAMAGED, "So are %s more; --format csv lists them.",
                   text_count(troubled - FILES_NAMED).text);
    for (int count = FIRST_SKIPPED; count < IMPORT_COUNTS; count++) {
        int64_t sum = 0;
        POINTERS_FOR_EACH(const struct import_state, state, import->files)
            sum += state->counts[count];
        if (sum)
            table_note(summary, NOTE_REPAIRED, "%s %s: %s.", text_count(sum).text,
                       count < FIRST_REPAIRED ? "skipped" : "repaired", counts[count].words);
    }
    table_set_field(summary, "exact", CELL_BOOL(!troubled && !lost));
}

int import_store(struct import *import, const char *store_path, struct table *summary,
                 struct error *err) {
    CLEANUP(import_writer_free) struct import_writer *writer = NULL;
    TRY(import_writer_new(&writer, store_path, import->progress, err));
    TRY(store_files(import, writer, err));
    if (!import->progress->report(NULL, 1, 0))
        return error_set(err, -EINTR, "interrupted");
    g_autofree char *command = command_of(import);
    TRY(import_writer_finish(writer, command, RUN_START, err));

    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    TRY(catalog_new(&catalog, writer->database, &(struct filter){.run = writer->run}, err));
    warnings_title(catalog, summary);
    int64_t lost[LOSS_KINDS], all_lost = 0;
    catalog_count_losses(catalog, lost);
    for (int kind = 0; kind < LOSS_KINDS; kind++)
        all_lost += lost[kind];
    table_set_field(summary, "lost", CELL_INT(all_lost));
    add_columns(summary);
    POINTERS_FOR_EACH(const struct import_state, state, import->files)
        add_row(summary, state);
    add_notes(import, summary, all_lost);
    return 0;
}
