#include "query/sieve.h"

#include "query/columns.h"

#include <errno.h>

#define SEVERITIES "trace debug info warning error fatal"

int sieve_init(struct sieve *sieve, const struct question *question, struct error *err) {
    *sieve = (struct sieve){0};
    TRY(sieve->least = question_choice("severity", question->severity, SEVERITIES, err));
    if (!question->grep)
        return 0;
    if (!g_utf8_validate(question->grep, -1, NULL))
        return error_set(err, -EINVAL, "--grep takes a regular expression in UTF-8");
    g_autoptr(GError) why = NULL;
    if (!(sieve->regex = g_regex_new(question->grep, G_REGEX_MULTILINE, 0, &why)))
        return error_set(err, -EINVAL, "--grep takes a regular expression: %s", why->message);
    return 0;
}

void sieve_clear(struct sieve *sieve) {
    g_clear_pointer(&sieve->regex, g_regex_unref);
}

int sieve_passes(const struct sieve *sieve, const struct event *message, struct error *err) {
    if (message->flags < sieve->least || !sieve->regex)
        return message->flags >= sieve->least;
    g_autofree char *text = text_of_event(message);
    g_autoptr(GError) why = NULL;
    if (g_regex_match_full(sieve->regex, text, -1, 0, 0, NULL, &why))
        return 1;
    return why ? error_set(err, -EINVAL, "--grep gave up: %s", why->message) : 0;
}
