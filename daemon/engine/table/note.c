#include "table/note.h"

#include "base/map.h"

#include <string.h>

#define NOTE_NAME(code, name) name,
static const char *const code_names[] = {NOTE_CODES(NOTE_NAME)};
static const char *const prefixes[] = {[NOTE_INFO] = "", [NOTE_INEXACT] = "Inexact: "};

struct note *note_new(enum note_severity severity, enum note_code code, const char *sentence) {
    struct note *note = g_malloc(sizeof(*note) + strlen(prefixes[severity]) + strlen(sentence) + 1);
    char *end = stpcpy(note->text, prefixes[severity]);
    stpcpy(end, sentence);
    note->severity = severity;
    note->code = code;
    note->sentence = end;
    return note;
}

struct note *note_from_names(const char *severity, const char *code, const char *text) {
    struct note *note = note_new(NOTE_INFO, NOTE_DETAIL, text);
    for (size_t i = 0; i < G_N_ELEMENTS(code_names); i++)
        if (g_strcmp0(code, code_names[i]) == 0)
            note->code = (enum note_code)i;
    if (g_strcmp0(severity, note_severity_name(NOTE_INEXACT)) == 0) {
        note->severity = NOTE_INEXACT;
        note->sentence += MIN(strlen(prefixes[NOTE_INEXACT]), strlen(text));
    }
    return note;
}

const char *note_code_name(enum note_code code) {
    return code_names[code];
}

const char *note_severity_name(enum note_severity severity) {
    return severity == NOTE_INEXACT ? "inexact" : "info";
}

GPtrArray *notes_new(void) {
    return g_ptr_array_new_with_free_func(g_free);
}

void notes_add_once(GPtrArray *notes, enum note_severity severity, enum note_code code,
                    const char *sentence) {
    POINTERS_FOR_EACH(const struct note, note, notes)
        if (note->severity == severity && strcmp(note->sentence, sentence) == 0)
            return;
    g_ptr_array_add(notes, note_new(severity, code, sentence));
}
