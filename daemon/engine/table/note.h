/* note.h: a sentence under an answer. Code that must tell notes apart reads the code and the
 * severity, never the words, so any note can be reworded. docs/questions.md lists the codes. */
#pragma once

#include <glib.h>

#define NOTE_CODES(X)                                                                              \
    X(LOST, "lost")                                                                                \
    X(UNFINISHED, "unfinished")                                                                    \
    X(TRIMMED, "trimmed")                                                                          \
    X(DAMAGED, "damaged")                                                                          \
    X(NAMES_FOLDED, "names_folded")                                                                \
    X(CLOCK_JUMP, "clock_jump")                                                                    \
    X(SHORT_ZONES, "short_zones")                                                                  \
    X(JOINED_LATE, "joined_late")                                                                  \
    X(RESET, "reset")                                                                              \
    X(MISTAKES, "mistakes")                                                                        \
    X(LEFT_OUT, "left_out")                                                                        \
    X(MORE_ROWS, "more_rows")                                                                      \
    X(MORE_NOTES, "more_notes")                                                                    \
    X(EMPTY, "empty")                                                                              \
    X(NEAR_COST, "near_cost")                                                                      \
    X(WORST, "worst")                                                                              \
    X(LEAK, "leak")                                                                                \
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
    X(DETAIL, "detail")

#define NOTE_ENUMERATOR(code, name) NOTE_##code,
enum note_code { NOTE_CODES(NOTE_ENUMERATOR) };
#undef NOTE_ENUMERATOR

/* An inexact note gives a reason why the answer's figures may be wrong. */
enum note_severity { NOTE_INFO, NOTE_INEXACT };

struct note {
    enum note_severity severity;
    enum note_code code;
    const char *sentence; /* the end of text, without the severity's prefix */
    char text[];          /* as people are shown it */
};

/* Free it with g_free(). */
struct note *note_new(enum note_severity severity, enum note_code code, const char *sentence);
/* From what another process has sent. Unknown names give NOTE_INFO and NOTE_DETAIL. */
struct note *note_from_names(const char *severity, const char *code, const char *text);
const char *note_code_name(enum note_code code);
const char *note_severity_name(enum note_severity severity);

/* An array that owns its notes. */
GPtrArray *notes_new(void);
void notes_add_once(GPtrArray *notes, enum note_severity severity, enum note_code code,
                    const char *sentence);
