#include "base/error.h"

#include "base/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

void error_format(struct error *err, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_strlcpy(err->text, text, sizeof(err->text));
    err->suggestion[0] = '\0';
}

int error_suggest(struct error *err, int code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(err->suggestion, sizeof(err->suggestion), format, arguments);
    va_end(arguments);
    return code;
}

/* JOURNAL_STREAM is inherited by children, so trust it only if standard error is the stream that it
 * names. */
static gboolean logs_to_journal(void) {
    struct stat status;
    if (!g_getenv("JOURNAL_STREAM") || fstat(fileno(stderr), &status) != 0)
        return FALSE;
    g_autofree char *stream =
        g_strdup_printf("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return g_strcmp0(g_getenv("JOURNAL_STREAM"), stream) == 0;
}

void log_at(enum log_level level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = text_for_terminal(text);
    if (logs_to_journal())
        fprintf(stderr, "<%d>%s\n", level, safe);
    else
        fprintf(stderr, "%s: %s\n", program_invocation_short_name, safe);
}
