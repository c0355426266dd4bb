/* note.h: a remark under an answer. Code that must tell notes apart reads the code, the severity
 * and the values, never the words, so any note can be reworded. docs/questions.md lists the codes.
 */
#pragma once

#include "base/cleanup.h"

#include <glib.h>
#include <stdint.h>

#define NOTE_CODES(X)                                                                              \
    X(LOST, "lost")                                                                                \
    X(UNFINISHED, "unfinished")                                                                    \
    X(TRIMMED, "trimmed")                                                                          \
    X(DAMAGED, "damaged")                                                                          \
    X(NAMES_FOLDED, "names_folded")                                                                \
    X(CLOCK_JUMP, "clock_jump")                                                                    \
    X(SHORT_ZONES, "short_zones")                                                                  \
    X(DROPPED, "dropped")                                                                          \
    X(SWITCHED_OFF, "switched_off")                                                                \
    X(OVERHEAD, "overhead")                                                                        \
    X(RING_WAIT, "ring_wait")                                                                      \
    X(NOT_SAMPLED, "not_sampled")                                                                  \
    X(JOINED_LATE, "joined_late")                                                                  \
    X(ESTIMATED, "estimated")                                                                      \
    X(UNSEEN_ALLOCATOR, "unseen_allocator")                                                        \
    X(RESET, "reset")                                                                              \
    X(MISTAKES, "mistakes")                                                                        \
    X(LEFT_OUT, "left_out")                                                                        \
    X(MORE_ROWS, "more_rows")                                                                      \
    X(MORE_NOTES, "more_notes")                                                                    \
    X(EMPTY, "empty")                                                                              \
    X(NEAR_COST, "near_cost")                                                                      \
    X(WORST, "worst")                                                                              \
    X(LEAK, "leak")                                                                                \
    X(DEADLOCK, "deadlock")                                                                        \
    X(NEXT, "next")                                                                                \
    X(COMMAND, "command")                                                                          \
    X(NOISE, "noise")                                                                              \
    X(FAILED, "failed")                                                                            \
    X(REPAIRED, "repaired")                                                                        \
    X(STOPPED, "stopped")                                                                          \
    X(STORE_ERROR, "store_error")                                                                  \
    X(STORE_LOST, "store_lost")                                                                    \
    X(REFUSED, "refused")                                                                          \
    X(CONFIG_ERROR, "config_error")                                                                \
    X(DETAIL, "detail")                                                                            \
    X(SPARKLINE, "sparkline")

#define NOTE_ENUMERATOR(code, name) NOTE_##code,
enum note_code { NOTE_CODES(NOTE_ENUMERATOR) };
#undef NOTE_ENUMERATOR

/* An inexact note gives a reason why the answer's figures may be wrong. */
enum note_severity { NOTE_INFO, NOTE_INEXACT };

struct note_value {
    char key[32];
    int64_t number;
};

struct note {
    enum note_severity severity;
    enum note_code code;
    char *sentence;     /* leads up to the command, if there is one */
    GPtrArray *command; /* the arguments of a suggested command, from "profctl"; or empty */
    GArray *values;     /* of struct note_value */
    char *text;         /* the severity, sentence and command, as people are shown them */
};

struct note *note_new(enum note_severity severity, enum note_code code, const char *sentence);
/* A copy whose sentence starts with "@label: ", unless @label is NULL. */
struct note *note_copy(const struct note *note, const char *label);
void note_free(struct note *note);
DEFINE_CLEANUP(struct note *, note_free)

/* These return @note. */
struct note *note_set(struct note *note, const char *key, int64_t number);
/* Appends @arguments, which end with NULL, to the command. Only a command that takes --db
 * is suggested so; a sentence may mention any other. */
struct note *note_add_arguments(struct note *note, const char *const *arguments);
#define note_suggest(note, ...) note_add_arguments(note, (const char *const[]){__VA_ARGS__, NULL})

/* The command, quoted for a shell. The caller frees it. */
char *note_command_line(const struct note *note);
/* The length of the text before the command. */
size_t note_prose_length(const struct note *note);

const char *note_code_name(enum note_code code);
const char *note_severity_name(enum note_severity severity);
/* Unknown names give NOTE_DETAIL and NOTE_INFO. */
enum note_code note_code_named(const char *name);
enum note_severity note_severity_named(const char *name);

/* An array that owns its notes. */
GPtrArray *notes_new(void);
/* Adds a copy of @note, unless one with the same text is there. */
void notes_add_once(GPtrArray *notes, const struct note *note);
