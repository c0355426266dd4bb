#include "report/sections.h"

#include "base/map.h"
#include "base/text.h"
#include "diff/comparison.h"
#include "diff/recording.h"
#include "query/answers.h"
#include "query/columns.h"
#include "report/histograms.h"
#include "report/trends.h"
#include "store/read/counts.h"
#include "table/render.h"

enum { RANKED_ROWS = 1000, USUAL_ROWS = 100, WORST_ROWS = 10 };

struct page {
    struct catalog *catalog;
    const struct suggestion_scope *scope;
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
    const char *command; /* for the heading of a part that is no question */
    void (*fill)(struct catalog *catalog, struct table *table); /* if it has no `kind` */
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

static int ask(const struct page *page, const struct section_part *part, struct table *table,
               struct error *err) {
    CLEANUP(question_free) struct question *question = question_new(part->kind);
    question->filter = page->catalog->filter;
    question->by = part->by;
    question->top = part->top;
    if (part->kind)
        TRY(part->kind->answer(page->catalog, question, table, err));
    else
        part->fill(page->catalog, table);
    for (guint i = table->notes->len; i-- > 0;)
        if (is_repeated(page, table->notes->pdata[i]))
            g_ptr_array_remove_index(table->notes, i);
    keep_first_rows(table, part->top);
    ARRAY_FOR_EACH(struct column, column, table->columns)
        if (strcmp(column->key, "sparkline") == 0)
            column->title = NULL;
    return catalog_check(page->catalog, err);
}

/* The heading shows the answer's command, since the answer's notes refer to that command's
 * flags. */
static void write_heading(const struct page *page, const char *tag, const char *heading,
                          const struct section_part *part) {
    fprintf(page->out, "<header><%s>%s</%s>", tag, heading, tag);
    const char *command = part->kind ? part->kind->name : part->command;
    if (command)
        fprintf(page->out, "<code>profctl %s%s%s</code>", command, part->by ? " --by " : "",
                part->by ? part->by : "");
    fputs("</header>\n", page->out);
}

static void open_section(const struct page *page, const char *heading,
                         const struct section_part *part) {
    g_autofree char *id = g_strdelimit(g_ascii_strdown(heading, -1), " ", '-');
    fprintf(page->out, "<section id=\"%s\">\n", id);
    write_heading(page, "h2", heading, part);
}

static void write_table(const struct page *page, const struct table *table) {
    struct renderer renderer = {.out = page->out};
    suggestions_complete(table->notes, page->scope);
    render_html(&renderer, table, true);
    g_free(renderer.state);
}

static int write_ranking(const struct page *page, struct error *err) {
    const struct section_part part = {.kind = &question_query, .top = RANKED_ROWS};
    CLEANUP(table_free) struct table *ranking = table_new(NULL);
    TRY(ask(page, &part, ranking, err));
    if (ranking->rows_added == 0)
        return 0;
    open_section(page, "Zones", &part);
    write_table(page, ranking);
    fputs("</section>\n", page->out);
    open_section(page, "Latency", &(struct section_part){0});
    fputs("<div class=\"charts\">\n", page->out);
    histograms_write(page->catalog, ranking, page->out);
    fputs("</div>\n", page->out);
    render_element(page->out, "<p class=\"note\">",
                   "Finished calls by duration, for the first traced zones of the table "
                   "above as it is sorted and searched. Time is on a logarithmic "
                   "scale, and heights are square roots, so that rare calls show.",
                   "</p>\n");
    fputs("</section>\n", page->out);
    return 0;
}

static void write_flame(const struct page *page, const struct flame *flame) {
    if (flame->frames->len == 1)
        return;
    open_section(page, "Flame graph", &(struct section_part){0});
    if (flame->base_report) {
        render_element(
            page->out,
            "<p class=\"legend\"><b class=\"more\">More</b> or <b class=\"less\">less</b> "
            "self time than in ",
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
    fputs("</section>\n", page->out);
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
    open_section(page, "Changes", &(struct section_part){.command = "diff"});
    /* The page's scope is not the base's. */
    write_table(&(struct page){.scope = &(struct suggestion_scope){0}, .out = page->out}, table);
    fputs("</section>\n", page->out);
    return 0;
}

static const struct section {
    const char *heading;
    unsigned trends; /* 1 << trend_kind for each kind that it draws */
    struct section_part parts[2];
} sections[] = {
    {"Samples", 0, {{NULL, &question_samples, NULL, USUAL_ROWS}}},
    {"Frames",
     1 << TREND_FRAMES,
     {{NULL, &question_frames, NULL, USUAL_ROWS},
      {"The worst", &question_frames, "frame", WORST_ROWS}}},
    {"Plots", 1 << TREND_PLOTS | 1 << TREND_VITALS, {{NULL, &question_plots, NULL, USUAL_ROWS}}},
    {"Locks",
     0,
     {{NULL, &question_locks, NULL, USUAL_ROWS},
      {"Where they are taken", &question_locks, "holder", USUAL_ROWS}}},
    {"Memory",
     1 << TREND_MEMORY,
     {{NULL, &question_memory, NULL, USUAL_ROWS},
      {"Still allocated", &question_memory, "path", USUAL_ROWS}}},
    {"Messages", 0, {{NULL, &question_messages, NULL, USUAL_ROWS}}},
    {"Losses", 0, {{.top = USUAL_ROWS, .fill = list_losses}}},
    {"Processes", 0, {{NULL, &question_processes, NULL, USUAL_ROWS}}},
};

static int write_section(const struct page *page, const struct section *section,
                         struct error *err) {
    CLEANUP(table_free) struct table *first = table_new(NULL);
    TRY(ask(page, &section->parts[0], first, err));
    if (first->rows_added == 0) {
        POINTERS_FOR_EACH(const struct note, note, first->notes)
            table_add_note(page->absences, note);
        return 0;
    }
    open_section(page, section->heading, &section->parts[0]);
    for (int kind = 0; kind < TREND_KINDS; kind++)
        if (section->trends >> kind & 1)
            trends_write(page->trends, kind, page->out);
    write_table(page, first);
    if (section->parts[1].kind) {
        CLEANUP(table_free) struct table *second = table_new(NULL);
        TRY(ask(page, &section->parts[1], second, err));
        if (second->rows_added > 0) {
            write_heading(page, "h3", section->parts[1].heading, &section->parts[1]);
            write_table(page, second);
        }
    }
    fputs("</section>\n", page->out);
    return 0;
}

int sections_write(const struct export_job *job, const struct flame *flame, FILE *out,
                   struct error *err) {
    CLEANUP(trends_free) struct trends *trends = trends_read(job->catalog);
    CLEANUP(table_free) struct table *absences = table_new(NULL);
    g_autoptr(GHashTable) said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    POINTERS_FOR_EACH(const struct note, note, job->report->notes)
        g_hash_table_add(said, g_strdup(note->text));
    struct page page = {job->catalog, &job->scope, out, trends, said, absences};
    fputs("<main>\n", out);
    write_flame(&page, flame);
    if (flame->base)
        TRY(write_changes(&page, flame, err));
    TRY(write_ranking(&page, err));
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        TRY(write_section(&page, &sections[i], err));
    fputs("</main>\n<footer>\n", out);
    table_note(absences, NOTE_DETAIL, "Made by profctl " PROFD_VERSION ".");
    write_table(&page, absences);
    fputs("</footer>\n", out);
    return 0;
}
