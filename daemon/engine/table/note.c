#include "table/note.h"

#include "base/map.h"
#include "base/text.h"

#include <string.h>

#define NOTE_NAME(code, name) name,
static const char *const code_names[] = {NOTE_CODES(NOTE_NAME)};
static const char *const prefixes[] = {[NOTE_INFO] = "", [NOTE_INEXACT] = "Inexact: "};

char *note_command_line(const struct note *note) {
    GString *line = g_string_new(NULL);
    POINTERS_FOR_EACH(const char, argument, note->command) {
        g_autofree char *quoted = text_for_shell(argument);
        g_string_append_printf(line, "%s%s", line->len ? " " : "", quoted);
    }
    return g_string_free(line, FALSE);
}

size_t note_prose_length(const struct note *note) {
    return strlen(prefixes[note->severity]) + strlen(note->sentence);
}

static struct note *update_text(struct note *note) {
    g_autofree char *line = note_command_line(note);
    const char *prefix = prefixes[note->severity];
    g_free(note->text);
    note->text = note->code == NOTE_COMMAND ? g_strconcat(prefix, note->sentence, "  ", line, NULL)
                 : line[0] ? g_strconcat(prefix, note->sentence, " `", line, "`.", NULL)
                           : g_strconcat(prefix, note->sentence, NULL);
    return note;
}

struct note *note_new(enum note_severity severity, enum note_code code, const char *sentence) {
    struct note *note = g_new(struct note, 1);
    *note = (struct note){severity, code, g_utf8_make_valid(sentence, -1),
                          g_ptr_array_new_with_free_func(g_free),
                          g_array_new(FALSE, FALSE, sizeof(struct note_value))};
    return update_text(note);
}

struct note *note_copy(const struct note *note, const char *label) {
    g_autofree char *labelled = label ? g_strconcat(label, ": ", note->sentence, NULL) : NULL;
    struct note *copy = note_new(note->severity, note->code, label ? labelled : note->sentence);
    g_array_append_vals(copy->values, note->values->data, note->values->len);
    POINTERS_FOR_EACH(const char, argument, note->command)
        g_ptr_array_add(copy->command, g_strdup(argument));
    return update_text(copy);
}

void note_free(struct note *note) {
    if (!note)
        return;
    g_free(note->sentence);
    g_ptr_array_unref(note->command);
    g_array_unref(note->values);
    g_free(note->text);
    g_free(note);
}

struct note *note_set(struct note *note, const char *key, int64_t number) {
    struct note_value value = {.number = number};
    g_strlcpy(value.key, key, sizeof(value.key));
    g_array_append_val(note->values, value);
    return note;
}

struct note *note_add_arguments(struct note *note, const char *const *arguments) {
    if (note->command->len == 0)
        g_ptr_array_add(note->command, g_strdup("profctl"));
    for (; *arguments; arguments++)
        g_ptr_array_add(note->command, g_utf8_make_valid(*arguments, -1));
    return update_text(note);
}

const char *note_code_name(enum note_code code) {
    return code_names[code];
}

const char *note_severity_name(enum note_severity severity) {
    return severity == NOTE_INEXACT ? "inexact" : "info";
}

enum note_code note_code_named(const char *name) {
    for (size_t code = 0; code < G_N_ELEMENTS(code_names); code++)
        if (g_strcmp0(name, code_names[code]) == 0)
            return (enum note_code)code;
    return NOTE_DETAIL;
}

enum note_severity note_severity_named(const char *name) {
    return g_strcmp0(name, note_severity_name(NOTE_INEXACT)) == 0 ? NOTE_INEXACT : NOTE_INFO;
}

GPtrArray *notes_new(void) {
    return g_ptr_array_new_with_free_func((GDestroyNotify)note_free);
}

void notes_add_once(GPtrArray *notes, const struct note *note) {
    POINTERS_FOR_EACH(const struct note, other, notes)
        if (strcmp(other->text, note->text) == 0)
            return;
    g_ptr_array_add(notes, note_copy(note, NULL));
}
