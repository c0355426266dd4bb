/* flags.h: one description of an option, for command lines, questions, export formats and the
 * daemon's controls. A table of flags ends with a NULL name. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

/* Stores the value of @text in @field. On failure, @err says what was expected. */
typedef int flag_parser(void *field, const char *text, struct error *err);

struct flag {
    const char *name;
    char letter;
    const char *value; /* what --help calls its value: "[=X]" if optional, NULL if it takes none */
    const char *help;
    bool repeats;       /* its values are joined with commas */
    flag_parser *parse; /* NULL if the flag's user reads the text itself */
    size_t offset;      /* of the field for @parse, in the struct that the table fills */
    bool has_lines;     /* with @repeats: a value may have commas, so each goes on a line */
};

/* Returns NULL if there is no such flag. @flags may be NULL. */
const struct flag *flag_find(const struct flag *flags, const char *name);
/* Parses @text into the flag's field of @target. A text field points to @text itself. */
int flag_set(const struct flag *flag, void *target, const char *text, struct error *err);

flag_parser flag_parse_text;      /* const char * */
flag_parser flag_parse_switch;    /* bool */
flag_parser flag_parse_integer;   /* int64_t */
flag_parser flag_parse_count;     /* int64_t, from 0 up */
flag_parser flag_parse_positive;  /* int64_t, from 1 up */
flag_parser flag_parse_duration;  /* int64_t, in ns */
flag_parser flag_parse_unix_time; /* int64_t, in ns since 1970, from "@SECONDS" */
