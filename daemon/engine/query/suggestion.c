#include "query/suggestion.h"

#include "base/map.h"
#include "base/text.h"
#include "query/question.h"
#include "store/db/default_path.h"

#include <inttypes.h>

static bool has_flag(const struct note *note, const char *flag) {
    return g_ptr_array_find_with_equal_func(note->command, flag, g_str_equal, NULL);
}

static void add_labels_and_clock_times(struct note *note, const struct question_kind *kind,
                                       const struct suggestion_scope *scope) {
    if (scope->labels && question_kind_takes(kind, "label"))
        note_suggest(note, "--label", scope->labels);
    bool takes_times = question_kind_takes(kind, "until") && !has_flag(note, "--since");
    if (takes_times && scope->since && scope->since[0] == '@')
        note_suggest(note, "--since", scope->since);
    if (takes_times && scope->until && scope->until[0] == '@')
        note_suggest(note, "--until", scope->until);
}

void suggestion_complete(struct note *note, const struct suggestion_scope *scope) {
    if (note->command->len < 2)
        return;
    if (scope->store && !has_flag(note, "--db"))
        note_suggest(note, "--db", scope->store);
    const struct question_kind *kind = question_kind_named(note->command->pdata[1]);
    if (!kind || kind->spans_all_runs || !question_kind_takes(kind, "run") ||
        has_flag(note, "--run") || has_flag(note, "--miss") || has_flag(note, "--all"))
        return;
    add_labels_and_clock_times(note, kind, scope);
    if (scope->run)
        note_suggest(note, "--run", scope->run);
    else if (scope->all_runs && question_kind_takes(kind, "all"))
        note_suggest(note, "--all");
    else if (scope->process && !has_flag(note, "--process"))
        note_suggest(note, "--process", scope->process);
    else if (scope->thread && question_kind_takes(kind, "thread"))
        note_suggest(note, "--thread", scope->thread);
}

struct suggestion_scope suggestion_scope_of(GHashTable *options) {
    return (struct suggestion_scope){
        g_hash_table_lookup(options, "db"),     g_hash_table_lookup(options, "run"),
        g_hash_table_contains(options, "all"),  g_hash_table_lookup(options, "process"),
        g_hash_table_lookup(options, "thread"), g_hash_table_lookup(options, "label"),
        g_hash_table_lookup(options, "since"),  g_hash_table_lookup(options, "until")};
}

struct note *suggestion_of_error(const struct error *err, const struct suggestion_scope *scope) {
    struct note *note = note_new(NOTE_INFO, NOTE_NEXT, "");
    g_auto(GStrv) arguments = g_strsplit(err->suggestion, " ", -1);
    suggestion_complete(note_add_arguments(note, (const char *const *)arguments), scope);
    return note;
}

void suggestions_complete(GPtrArray *notes, const struct suggestion_scope *scope) {
    POINTERS_FOR_EACH(struct note, note, notes)
        suggestion_complete(note, scope);
}

void suggestion_add_range(struct note *note, const struct process *process, int64_t start,
                          int64_t end) {
    int64_t origin = process->run->start;
    g_autofree char *since = g_strdup_printf("%" PRId64 "us", MAX(start - origin - 1, 0) / 1000);
    g_autofree char *until = g_strdup_printf("%" PRId64 "us", MAX(end - origin, 0) / 1000 + 1);
    note_suggest(note, "--since", since, "--until", until);
}

void suggestion_add_run(struct note *note, const struct process *process) {
    const char *store = process->catalog->database->path;
    g_autofree char *usual = store_default_path();
    if (strcmp(store, usual) != 0)
        note_suggest(note, "--db", store);
    note_suggest(note, "--run", text_integer(process->run->id).text);
}
