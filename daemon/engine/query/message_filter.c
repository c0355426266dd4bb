#include "query/message_filter.h"

#include "query/columns.h"

#include <errno.h>

#define SEVERITIES "trace debug info warning error fatal"

int message_filter_init(struct message_filter *message_filter, const struct question *question,
                        struct error *err) {
    *message_filter = (struct message_filter){0};
    TRY(message_filter->least = question_choice("severity", question->severity, SEVERITIES, err));
    if (!question->grep)
        return 0;
    if (!g_utf8_validate(question->grep, -1, NULL))
        return error_set(err, -EINVAL, "--grep takes a regular expression in UTF-8");
    g_autoptr(GError) why = NULL;
    if (!(message_filter->regex = g_regex_new(question->grep, G_REGEX_MULTILINE, 0, &why)))
        return error_set(err, -EINVAL, "--grep takes a regular expression: %s", why->message);
    return 0;
}

void message_filter_clear(struct message_filter *message_filter) {
    g_clear_pointer(&message_filter->regex, g_regex_unref);
}

int message_filter_passes(const struct message_filter *message_filter, const struct event *message,
                          struct error *err) {
    if (message->flags < message_filter->least || !message_filter->regex)
        return message->flags >= message_filter->least;
    g_autofree char *text = text_of_event(message);
    g_autoptr(GError) why = NULL;
    if (g_regex_match_full(message_filter->regex, text, -1, 0, 0, NULL, &why))
        return 1;
    return why ? error_set(err, -EINVAL, "--grep gave up: %s", why->message) : 0;
}
