/* messages: the log, in time order and in constant memory; or its most severe lines. */
#include "query/answers.h"

#include "analysis/event_filter.h"
#include "base/map.h"
#include "base/text.h"
#include "query/columns.h"
#include "query/message_filter.h"
#include "query/warnings.h"

#include <stdio.h>

#define SORT_KEYS "time severity"
enum sort_key { BY_TIME, BY_SEVERITY };
enum { SEVERITY_LEVELS = SEVERITY_FATAL + 1 };

static void add_columns(const struct catalog *catalog, struct table *table) {
    TABLE_COLUMNS(table, {"time_ns", "TIME", UNIT_TIME}, PROCESS_COLUMNS(catalog),
                  THREAD_COLUMNS("THREAD", 0), {"severity", "SEVERITY"}, {"text", "MESSAGE"},
                  PLACE_COLUMNS, {"zone"}, {"color"},
                  {"swatch", "COLOR", .style = STYLE_FOR_PEOPLE | STYLE_IF_ANY | STYLE_OPTIONAL});
}

static void add_message(struct table *table, const struct item *item) {
    g_autofree char *text = text_of_event(&item->event);
    const struct site *site = process_site(item->process, item->event.site);
    const struct track_info *track = process_track(item->process, item->track);
    uint32_t color = (uint32_t)item->event.a;
    char swatch[16] = "";
    if (color)
        snprintf(swatch, sizeof(swatch), "#%06x", color);
    TABLE_ROW(table, CELL_TIME(item->process, item->event.time), PROCESS_CELLS(item->process),
              THREAD_CELLS(track), CELL_STRING(severity_name(item->event.flags)), CELL_STRING(text),
              PLACE_CELLS(site), CELL_STRING(event_zone_name(item)),
              color ? CELL_INT(color) : CELL_NONE, CELL_STRING(swatch));
}

/* A table for each severity, the worst first. */
static GPtrArray *tables_by_severity(const struct catalog *catalog) {
    GPtrArray *tables = g_ptr_array_new_with_free_func((GDestroyNotify)table_free);
    for (guint level = 0; level < SEVERITY_LEVELS; level++) {
        g_ptr_array_add(tables, table_new(NULL));
        add_columns(catalog, tables->pdata[level]);
    }
    return tables;
}

static struct table *table_of_severity(const GPtrArray *tables, const struct event *message) {
    return tables->pdata[SEVERITY_LEVELS - 1 - MIN(message->flags, SEVERITY_LEVELS - 1)];
}

static void add_most_severe(const GPtrArray *tables, int64_t limit, int64_t passed,
                            struct table *table) {
    POINTERS_FOR_EACH(const struct table, kept, tables)
        for (size_t row = 0; row < table_rows(kept) && table->rows_added < limit; row++)
            table_add_row(table, table_cell(kept, row, 0), kept->columns->len);
    if (passed > limit)
        table_note(table, NOTE_MORE_ROWS, "These are the most severe of %s; --top 0 shows all.",
                   text_count(passed).text);
}

static int answer_messages(struct catalog *catalog, const struct question *question,
                           struct table *table, struct error *err) {
    int key;
    TRY(key = question_choice("sort", question->sort, SORT_KEYS, err));
    __attribute__((cleanup(message_filter_clear))) struct message_filter message_filter;
    TRY(message_filter_init(&message_filter, question, err));
    add_columns(catalog, table);
    g_autoptr(GPtrArray) tables = key == BY_SEVERITY ? tables_by_severity(catalog) : NULL;
    int64_t picked = 0, passed = 0, limit = question_limit(question);
    CLEANUP(cursor_free) struct cursor *cursor = cursor_new(catalog, EVENT_BIT(EVENT_MESSAGE), 0);
    for (const struct item *item; (item = cursor_next(cursor));) {
        if (!event_is_picked(item))
            continue;
        picked++;
        int wanted;
        TRY(wanted = message_filter_passes(&message_filter, &item->event, err));
        if (!wanted)
            continue;
        passed++;
        struct table *target = tables ? table_of_severity(tables, &item->event) : table;
        if (target->rows_added < limit) {
            add_message(target, item);
        } else if (!tables) {
            table_note(table, NOTE_MORE_ROWS,
                       "More follow; --top 0 shows all, and --since -10s the end.");
            break;
        }
    }
    if (tables)
        add_most_severe(tables, limit, passed, table);
    if (picked == 0)
        warnings_explain_nothing(catalog, table, "messages",
                                 "Write some with PROFD_MESSAGE or PROFD_LOG.");
    else if (table->rows_added == 0)
        table_note(table, NOTE_EMPTY, "There are messages, but none passes %s.",
                   message_filter.regex && message_filter.least ? "--grep and --severity"
                   : message_filter.regex                       ? "--grep"
                                                                : "--severity");
    return 0;
}

const struct question_kind question_messages = {
    .name = "messages",
    .summary = "list messages in time order",
    .options = OPTIONS_OF_EVENTS "top sort grep severity",
    .examples = "profctl messages --since -10s\nprofctl messages --severity warning\n"
                "profctl messages --sort severity --top 20\n"
                "profctl messages --grep '(?i)time(d )?out' --thread 'worker*'",
    .answer = answer_messages,
    .inexact_after = 1 << LOSS_MESSAGES,
    .notes_mistakes = 1 << MISTAKE_NULL_TEXT | 1 << MISTAKE_TEXT_CUT | 1 << MISTAKE_INVALID_UTF8,
};
