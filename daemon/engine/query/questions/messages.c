/* messages: the log, in time order and in constant memory. */
#include "query/answers.h"

#include "analysis/event_filter.h"
#include "query/columns.h"
#include "query/message_filter.h"
#include "query/warnings.h"

#include <stdio.h>

static void add_message(struct table *table, const struct item *item, const char *text) {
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

static int answer_messages(struct catalog *catalog, const struct question *question,
                           struct table *table, struct error *err) {
    __attribute__((cleanup(message_filter_clear))) struct message_filter message_filter;
    TRY(message_filter_init(&message_filter, question, err));
    TABLE_COLUMNS(table, {"time_ns", "TIME", UNIT_TIME}, PROCESS_COLUMNS(catalog),
                  THREAD_COLUMNS("THREAD", 0), {"severity", "SEVERITY"}, {"text", "MESSAGE"},
                  PLACE_COLUMNS, {"zone"}, {"color"},
                  {"swatch", "COLOR", .style = STYLE_FOR_PEOPLE | STYLE_IF_ANY | STYLE_OPTIONAL});
    int64_t picked = 0;
    CLEANUP(cursor_free) struct cursor *cursor = cursor_new(catalog, EVENT_BIT(EVENT_MESSAGE), 0);
    for (const struct item *item; (item = cursor_next(cursor));) {
        if (!event_is_picked(item))
            continue;
        picked++;
        int wanted;
        TRY(wanted = message_filter_passes(&message_filter, &item->event, err));
        g_autofree char *text = wanted ? text_of_event(&item->event) : NULL;
        if (wanted && table->rows_added == question_limit(question)) {
            table_note(table, NOTE_MORE_ROWS,
                       "More follow; --top 0 shows all, and --since -10s the end.");
            break;
        }
        if (wanted)
            add_message(table, item, text);
    }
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
    .options = OPTIONS_OF_EVENTS "top grep severity",
    .examples = "profctl messages --since -10s\nprofctl messages --severity warning\n"
                "profctl messages --grep '(?i)time(d )?out' --thread 'worker*'",
    .answer = answer_messages,
    .inexact_after = 1 << LOSS_MESSAGES,
    .notes_mistakes = 1 << MISTAKE_NULL_TEXT | 1 << MISTAKE_TEXT_CUT | 1 << MISTAKE_INVALID_UTF8,
};
