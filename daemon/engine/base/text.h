/* text.h: users' text and our numbers, made fit for people to read. Callers free what is returned.
 */
#pragma once

#include <glib.h>
#include <stdint.h>

/* Valid UTF-8 in which control and direction characters are spelled as escapes. */
char *text_for_terminal(const char *text);
/* @word, quoted only if a shell needs that. */
char *text_for_shell(const char *word);
/* Terminal cells that valid UTF-8 takes. */
int text_width(const char *text);
/* Cuts to @width cells with an ellipsis, at the start if @keep_end. */
char *text_clip(const char *text, int width, gboolean keep_end);

struct short_text {
    char text[40];
};

struct short_text text_integer(int64_t number); /* 1234567 */
struct short_text text_real(double number);     /* the shortest digits that read back as it */
struct short_text text_count(int64_t count);    /* 1,234,567 */
struct short_text text_duration(int64_t ns);    /* 1.23 ms */
struct short_text text_bytes(int64_t bytes);    /* 1.23 MiB */

static inline const char *text_plural(int64_t count, const char *one, const char *many) {
    return count == 1 ? one : many;
}
