#include "report/sections.h"

#include "base/map.h"
#include "base/text.h"
#include "diff/comparison.h"
#include "diff/recording.h"
#include "query/answers.h"
#include "query/columns.h"
#include "query/heap_summary.h"
#include "report/commands.h"
#include "report/document.h"
#include "report/histograms.h"
#include "report/trends.h"
#include "store/read/counts.h"
#include "store/read/cursor.h"
#include "store/read/sampled_threads.h"
#include "table/render.h"

#include <errno.h>

enum { RANKED_ROWS = 1000, USUAL_ROWS = 100, WORST_ROWS = 10, EXPLAINED_ROWS = 5 };

struct page {
    struct catalog *catalog;
    struct export_job *job;
    FILE *out;
    const struct trends *trends;
    GHashTable *said;       /* the notes so far, so that none is repeated */
    struct table *absences; /* a note for each section that has nothing to show */
};

struct section_part {
    const char *heading; /* NULL for a section's first table */
    const struct question_kind *kind;
    const char *by;
    int64_t top;
    const char *sort_if_cut; /* picks the rows to keep, if there are more than `top` */
    void (*fill)(struct catalog *catalog, struct table *table); /* if it has no `kind` */
    /* Writes what follows from the part's rows, of which there is at least one. */
    int (*follow)(const struct page *page, const struct table *table, struct error *err);
};

static void list_losses(struct catalog *catalog, struct table *table) {
    TABLE_COLUMNS(table, PROCESS_COLUMNS(catalog), THREAD_COLUMNS("THREAD", 0), {"kind", "KIND"},
                  {"count", "LOST", UNIT_COUNT, STYLE_BAR}, {"start_ns", "FROM", UNIT_TIME},
                  {"end_ns", "TO", UNIT_TIME});
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        g_autoptr(GArray) losses = counts_losses_by_track(process, false);
        ARRAY_FOR_EACH(const struct loss_count, loss, losses) {
            const struct track_info *track = process_track(process, loss->track);
            if (track->id != 0 && !process_picks_track(process, track->id))
                continue;
            if (table->rows_added == USUAL_ROWS) {
                note_suggest(table_note(table, NOTE_MORE_ROWS, "More follow; see"), "sql",
                             "SELECT * FROM losses");
                return;
            }
            TABLE_ROW(table, PROCESS_CELLS(process), THREAD_CELLS(track),
                      CELL_STRING(loss_kind_name(loss->kind)), CELL_INT(loss->count),
                      CELL_TIME(process, loss->start), CELL_TIME(process, loss->end));
        }
    }
}

/* Leaves out the notes that only summarise a second table, and those that need the store, which the
 * page's reader lacks. A note on rows that are left out is about its own table, so it stays even if
 * another table had the same note. */
static bool is_repeated(const struct page *page, const struct note *note) {
    if (note->code == NOTE_WORST || note->code == NOTE_LEAK || note->code == NOTE_NEXT)
        return true;
    return note->code != NOTE_MORE_ROWS && !g_hash_table_add(page->said, g_strdup(note->text));
}

/* Not every question takes --top. */
static void keep_first_rows(struct table *table, int64_t top) {
    int64_t more = table->rows_added - top;
    if (more <= 0)
        return;
    g_array_set_size(table->cells, (guint)top * table->columns->len);
    table_note(table, NOTE_MORE_ROWS, "%s more; the command above lists them all.",
               text_count(more).text);
}

static void drop_repeated_notes(const struct page *page, struct table *table) {
    for (guint i = table->notes->len; i-- > 0;)
        if (is_repeated(page, table->notes->pdata[i]))
            g_ptr_array_remove_index(table->notes, i);
}

/* A table, and the command that gives it. The heading shows the command, since the table's notes
 * refer to that command's flags. */
struct answer {
    struct table *table;
    char *command; /* or NULL */
};

static void answer_clear(struct answer *answer) {
    g_clear_pointer(&answer->table, table_free);
    g_clear_pointer(&answer->command, g_free);
}

static int ask_sorted(const struct page *page, const struct section_part *part, const char *sort,
                      struct answer *answer, struct error *err) {
    answer_clear(answer);
    answer->table = table_new(NULL);
    if (!part->kind) {
        part->fill(page->catalog, answer->table);
        return 0;
    }
    g_autoptr(GHashTable) options = options_of_job(page->job);
    options_set(options, "by", part->by);
    options_set(options, "sort", sort);
    answer->command = command_text(page->job, part->kind->name, options, part->kind->options);
    CLEANUP(question_free) struct question *question = question_new(part->kind);
    question->filter = page->catalog->filter;
    question->by = part->by;
    question->sort = sort;
    question->top = part->top;
    return part->kind->answer(page->catalog, question, answer->table, err);
}

static int ask(const struct page *page, const struct section_part *part, struct answer *answer,
               struct error *err) {
    TRY(ask_sorted(page, part, NULL, answer, err));
    if (part->sort_if_cut && table_has_note(answer->table, NOTE_MORE_ROWS))
        TRY(ask_sorted(page, part, part->sort_if_cut, answer, err));
    drop_repeated_notes(page, answer->table);
    keep_first_rows(answer->table, part->top);
    ARRAY_FOR_EACH(struct column, column, answer->table->columns)
        if (strcmp(column->key, "sparkline") == 0)
            column->title = NULL;
    return catalog_check(page->catalog, err);
}

static void write_heading(const struct page *page, const char *tag, const char *heading,
                          const char *command) {
    fprintf(page->out, "<header><%s>%s</%s>", tag, heading, tag);
    if (command)
        render_element(page->out, "<code>", command, "</code>");
    fputs("</header>\n", page->out);
}

static void open_section(const struct page *page, const char *heading, const char *command) {
    g_autofree char *id = g_strdelimit(g_ascii_strdown(heading, -1), " ", '-');
    fprintf(page->out, "<section id=\"%s\">\n", id);
    write_heading(page, "h2", heading, command);
}

static void render_table(const struct page *page, const struct table *table) {
    struct renderer renderer = {.out = page->out};
    render_html(&renderer, table, true);
    g_free(renderer.state);
}

static void write_table(const struct page *page, const struct table *table) {
    commands_complete(page->job, table->notes);
    render_table(page, table);
}

static int write_ranking(const struct page *page, struct error *err) {
    const struct section_part part = {.kind = &question_query, .top = RANKED_ROWS};
    __attribute__((cleanup(answer_clear))) struct answer ranking = {0};
    TRY(ask(page, &part, &ranking, err));
    if (ranking.table->rows_added == 0)
        return 0;
    open_section(page, "Zones", ranking.command);
    write_table(page, ranking.table);
    fputs("</section>\n", page->out);
    open_section(page, "Latency", NULL);
    fputs("<div class=\"charts\" data-histograms='", page->out);
    yajl_gen json = json_in_markup_new(page->out);
    histograms_of_ranking(page->catalog, ranking.table, json);
    yajl_gen_free(json);
    fputs("'></div>\n", page->out);
    render_element(page->out, "<p class=\"note\">",
                   "Finished calls by duration, for the first traced zones of the table "
                   "above as it is sorted and searched. Time is on a logarithmic "
                   "scale, and heights are square roots, so that rare calls show.",
                   "</p>\n");
    fputs("</section>\n", page->out);
    return 0;
}

#define MORE_OR_LESS "<p class=\"legend\"><b class=\"more\">More</b> or <b class=\"less\">less</b> "

static void draw_flame(const struct page *page, const struct flame *flame) {
    if (flame->base_report) {
        render_element(page->out,
                       flame->is_of_memory ? MORE_OR_LESS "memory than in "
                                           : MORE_OR_LESS "self time than in ",
                       flame->base_report->title, "</p>\n");
        POINTERS_FOR_EACH(const struct note, note, flame->base_report->notes) {
            CLEANUP(note_free) struct note *of_base = note_copy(note, "Base");
            render_html_note(page->out, of_base);
        }
    }
    fputs("<div class=\"canvas\">\n", page->out);
    flame_write(flame, page->out, 0);
    fputs("</div>\n", page->out);
    write_table(page, flame->report);
}

static void write_flame(const struct page *page, const struct flame *flame) {
    if (flame->frames->len == 1)
        return;
    open_section(page,
                 flame->is_of_waits     ? "Blocked stacks"
                 : flame->is_of_samples ? "Sampled stacks"
                                        : "Flame graph",
                 NULL);
    draw_flame(page, flame);
    fputs("</section>\n", page->out);
}

/* A further flame graph, of samples or of memory, as the flag @name says. */
static int read_other_flame(struct flame **out, const struct export_job *job, const char *name,
                            const char *value, struct error *err) {
    g_autoptr(GHashTable) flags = g_hash_table_new(g_str_hash, g_str_equal);
    for (const struct flag *flag = flame_flags; flag->name; flag++)
        g_hash_table_insert(flags, (void *)flag->name, (void *)export_flag(job, flag->name));
    g_hash_table_remove(flags, "samples");
    g_hash_table_remove(flags, "blocked");
    g_hash_table_remove(flags, "heap");
    g_hash_table_insert(flags, (void *)name, (void *)value);
    /* Its notes would repeat those of the section on samples or memory. */
    CLEANUP(table_free) struct table *report = table_new(NULL);
    struct export_job other = *job;
    other.flags = flags;
    other.report = report;
    return flame_new(out, &other, err);
}

static int write_memory_flames(const struct page *page, struct error *err) {
    static const char *const graphs[][2] = {
        {"live", "Live bytes"}, {"peak", "Bytes at the peak"}, {"allocated", "Allocated bytes"}};
    CLEANUP(heap_summary_free)
    struct heap_summary *heap = heap_summary_read(page->job->catalog, true);
    struct export_job job = *page->job;
    job.heap = heap;
    for (size_t i = 0; i < G_N_ELEMENTS(graphs); i++) {
        CLEANUP(flame_free) struct flame *flame = NULL;
        TRY(read_other_flame(&flame, &job, "heap", graphs[i][0], err));
        if (flame->frames->len == 1)
            continue;
        write_heading(page, "h3", graphs[i][1], NULL);
        draw_flame(page, flame);
    }
    return 0;
}

static int64_t run_of(const struct catalog *catalog) {
    return ((const struct run *)catalog->runs->pdata[0])->id;
}

static int read_side(struct side *side, const struct catalog *catalog, bool alone,
                     struct error *err) {
    struct filter filter = catalog->filter;
    filter.run = run_of(catalog);
    return recording_read(side, catalog->database, &filter, alone, err);
}

/* As in `profctl diff`, a side is all the repeats of its recording, unless both sides are from the
 * same recording. */
static int write_changes(const struct page *page, const struct flame *flame, struct error *err) {
    struct database *database = page->catalog->database;
    bool alone = !flame->base_file && recording_of_run(database, run_of(flame->base)) ==
                                          recording_of_run(database, run_of(page->catalog));
    CLEANUP(side_free) struct side *base = side_new("the base");
    CLEANUP(side_free) struct side *new = side_new("this run");
    TRY(read_side(base, flame->base, alone, err));
    TRY(read_side(new, page->catalog, alone, err));
    struct comparison_options options = {.top = USUAL_ROWS, .zone = page->catalog->filter.name};
    CLEANUP(comparison_free) struct comparison *comparison = comparison_new(base, new, &options);
    CLEANUP(table_free) struct table *table = table_new(NULL);
    comparison_to_table(comparison, table);
    g_autofree char *base_word = text_for_shell(export_flag(page->job, "base"));
    g_autofree char *words =
        g_strdup_printf("diff %s %s", base_word, text_integer(run_of(page->catalog)).text);
    g_autoptr(GHashTable) filters = options_of_run(page->job, NULL);
    options_set(filters, "run", NULL);
    g_autofree char *command = command_text(page->job, words, filters, OPTIONS_OF_EVENTS);
    open_section(page, "Changes", command);
    /* Its notes may be about the base, so the page's store and run do not complete them. */
    render_table(page, table);
    fputs("</section>\n", page->out);
    return 0;
}

static const struct run *run_numbered(const struct catalog *catalog, int64_t id) {
    POINTERS_FOR_EACH(const struct run, run, catalog->runs)
        if (run->id == id)
            return run;
    return NULL;
}

/* @worst is the answer of `frames --by frame`. Its first frame is explained through a catalog of
 * its own, since the page's may hold several runs and names. */
static int write_explanation(const struct page *page, const struct table *worst,
                             struct error *err) {
    const struct run *run = run_numbered(page->catalog, table_get(worst, 0, "run").integer);
    g_autoptr(GHashTable) options = options_of_run(page->job, run);
    options_set(options, "frame", text_integer(table_get(worst, 0, "number").integer).text);
    options_set(options, "zone", table_get(worst, 0, "name").text);
    if (page->catalog->processes->len > 1)
        options_set(options, "process", text_integer(table_get(worst, 0, "pid").integer).text);
    CLEANUP(question_free) struct question *question = question_new(&question_explain);
    TRY(question_set_options(question, options, err));
    question->top = EXPLAINED_ROWS;
    CLEANUP(table_free) struct table *table = table_new(NULL);
    int result = question_answer(question, page->catalog->database, table, NULL, NULL, err);
    /* A daemon's retention may have taken the frame since the page's catalog was made. */
    if (result < 0)
        return result == -ENOENT ? 0 : result;
    drop_repeated_notes(page, table);
    g_autofree char *command =
        command_text(page->job, "explain", options, question_explain.options);
    write_heading(page, "h3", "What ran in the worst", command);
    write_table(page, table);
    return 0;
}

static const struct section {
    const char *heading;
    unsigned trends; /* 1 << trend_kind for each kind that it draws */
    struct section_part parts[2];
    int (*write_more)(const struct page *page, struct error *err); /* or NULL */
} sections[] = {
    {"Samples", 0, {{NULL, &question_samples, NULL, USUAL_ROWS}}},
    {"Frames",
     1 << TREND_FRAMES,
     {{NULL, &question_frames, NULL, USUAL_ROWS},
      {"The worst", &question_frames, "frame", WORST_ROWS, .follow = write_explanation}}},
    {"Plots", 1 << TREND_PLOTS | 1 << TREND_VITALS, {{NULL, &question_plots, NULL, USUAL_ROWS}}},
    {"Locks",
     0,
     {{NULL, &question_locks, NULL, USUAL_ROWS},
      {"Where they are taken", &question_locks, "holder", USUAL_ROWS}}},
    {"Memory",
     1 << TREND_MEMORY,
     {{NULL, &question_memory, NULL, USUAL_ROWS},
      {"Still allocated", &question_memory, "path", USUAL_ROWS}},
     write_memory_flames},
    {"Messages", 0, {{NULL, &question_messages, NULL, USUAL_ROWS, "severity"}}},
    {"Losses", 0, {{.top = USUAL_ROWS, .fill = list_losses}}},
    {"Processes", 0, {{NULL, &question_processes, NULL, USUAL_ROWS}}},
};

static int write_second_part(const struct page *page, const struct section_part *part,
                             struct error *err) {
    __attribute__((cleanup(answer_clear))) struct answer answer = {0};
    TRY(ask(page, part, &answer, err));
    if (answer.table->rows_added == 0)
        return 0;
    write_heading(page, "h3", part->heading, answer.command);
    write_table(page, answer.table);
    return part->follow ? part->follow(page, answer.table, err) : 0;
}

static int write_section(const struct page *page, const struct section *section,
                         struct error *err) {
    __attribute__((cleanup(answer_clear))) struct answer first = {0};
    TRY(ask(page, &section->parts[0], &first, err));
    if (first.table->rows_added == 0) {
        POINTERS_FOR_EACH(const struct note, note, first.table->notes)
            table_add_note(page->absences, note);
        return 0;
    }
    open_section(page, section->heading, first.command);
    for (int kind = 0; kind < TREND_KINDS; kind++)
        if (section->trends >> kind & 1)
            trends_write(page->trends, kind, page->job, page->out);
    write_table(page, first.table);
    if (section->parts[1].kind)
        TRY(write_second_part(page, &section->parts[1], err));
    if (section->write_more)
        TRY(section->write_more(page, err));
    fputs("</section>\n", page->out);
    return 0;
}

static bool has_crash(struct catalog *catalog) {
    CLEANUP(cursor_free) struct cursor *cursor = cursor_new(catalog, EVENT_BIT(EVENT_CRASH), 0);
    return cursor_next(cursor) != NULL;
}

int sections_write(struct export_job *job, FILE *out, struct error *err) {
    CLEANUP(flame_free) struct flame *flame = NULL;
    CLEANUP(flame_free) struct flame *sampled_flame = NULL;
    TRY(flame_new(&flame, job, err));
    if (!flame->is_of_samples && catalog_was_sampled(job->catalog))
        TRY(read_other_flame(&sampled_flame, job, "samples", "true", err));
    CLEANUP(trends_free) struct trends *trends = trends_read(job->catalog);
    CLEANUP(table_free) struct table *absences = table_new(NULL);
    g_autoptr(GHashTable) said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    POINTERS_FOR_EACH(const struct note, note, job->report->notes)
        g_hash_table_add(said, g_strdup(note->text));
    struct page page = {job->catalog, job, out, trends, said, absences};
    fputs("<main>\n", out);
    const struct section crash = {"Crash", 0, {{NULL, &question_postmortem, NULL, USUAL_ROWS}}};
    if (has_crash(job->catalog))
        TRY(write_section(&page, &crash, err));
    write_flame(&page, flame);
    if (flame->base)
        TRY(write_changes(&page, flame, err));
    TRY(write_ranking(&page, err));
    if (sampled_flame)
        write_flame(&page, sampled_flame);
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        TRY(write_section(&page, &sections[i], err));
    fputs("</main>\n<footer>\n", out);
    table_note(absences, NOTE_DETAIL, "Made by profctl " PROFD_VERSION ".");
    write_table(&page, absences);
    fputs("</footer>\n", out);
    return 0;
}
