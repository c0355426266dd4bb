#include "query/hint.h"

#include "query/question.h"
#include "store/db/location.h"

#include <inttypes.h>

char *hint_word(const char *word) {
    return g_regex_match_simple("^[\\w./-]+\\z", word, G_REGEX_RAW, 0) ? g_strdup(word)
                                                                       : g_shell_quote(word);
}

char *hint_flags_of_run(const struct process *process) {
    const char *store = process->selection->database->path;
    g_autofree char *usual = store_default_path(), *quoted = hint_word(store);
    return strcmp(store, usual) == 0
               ? g_strdup_printf("--run %" PRId64, process->run->id)
               : g_strdup_printf("--db %s --run %" PRId64, quoted, process->run->id);
}

static void append_option(GString *out, const char *option, const char *value) {
    g_autofree char *word = hint_word(value), *valid = g_utf8_make_valid(word, -1);
    g_string_append_printf(out, " --%s %s", option, valid);
}

static gboolean aim_command(const GMatchInfo *match, GString *out, void *data) {
    const struct hint_scope *scope = data;
    g_autofree char *name = g_match_info_fetch(match, 1), *rest = g_match_info_fetch(match, 2);
    const struct question_kind *kind = question_kind_named(name);
    bool reads_store = kind || strcmp(name, "export") == 0 || strcmp(name, "unpin") == 0;
    bool lacks_run = kind && !kind->spans_all_runs && question_kind_takes(kind, "run") &&
                     !strstr(rest, " --run ") && !strstr(rest, " --miss ") &&
                     !strstr(rest, " --all");
    g_string_append_printf(out, "`profctl %s%s", name, rest);
    if (scope->store && reads_store && !g_str_has_prefix(rest, " --db "))
        append_option(out, "db", scope->store);
    if (lacks_run && scope->run)
        g_string_append_printf(out, " --run %s", scope->run);
    else if (lacks_run && scope->all_runs && question_kind_takes(kind, "all"))
        g_string_append(out, " --all");
    else if (lacks_run && scope->process && !strstr(rest, " --process "))
        append_option(out, "process", scope->process);
    else if (lacks_run && scope->thread && question_kind_takes(kind, "thread"))
        append_option(out, "thread", scope->thread);
    return FALSE;
}

char *hint_aim(const char *text, const struct hint_scope *scope) {
    g_autoptr(GRegex) command = g_regex_new("`profctl ([a-z]+)([^`]*)(?=`)", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_eval(command, text, -1, 0, 0, aim_command, (void *)scope, NULL);
}

void hint_aim_notes(GPtrArray *notes, const struct hint_scope *scope) {
    for (guint i = 0; i < notes->len; i++) {
        g_autofree struct note *note = notes->pdata[i];
        g_autofree char *aimed = hint_aim(note->sentence, scope);
        notes->pdata[i] = note_new(note->severity, note->code, aimed);
    }
}
