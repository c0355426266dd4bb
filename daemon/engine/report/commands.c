#include "report/commands.h"

#include "base/text.h"
#include "query/question.h"

#include <inttypes.h>

static const struct run *only_run(const struct export_job *job) {
    const struct catalog *catalog = job->catalog;
    return catalog->runs->len == 1 && !catalog->filter.miss ? catalog->runs->pdata[0] : NULL;
}

void options_set(GHashTable *options, const char *name, const char *value) {
    if (value)
        g_hash_table_insert(options, (void *)name, g_strdup(value));
    else
        g_hash_table_remove(options, name);
}

/* A time that counts back from the end would move if the run goes on. */
static void pin_bound(GHashTable *options, const char *name, struct time_bound bound,
                      const struct run *run) {
    if (!bound.set || !bound.from_end)
        return;
    g_autofree char *text =
        g_strdup_printf("%" PRId64 "ns", MAX(time_bound_in_run(bound, run) - run->start, 0));
    options_set(options, name, text);
}

GHashTable *options_of_run(const struct export_job *job, const struct run *run) {
    GHashTable *options = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    for (const struct flag *option = question_options; option->name; option++)
        options_set(options, option->name, g_hash_table_lookup(job->filters, option->name));
    if (run) {
        options_set(options, "run", text_integer(run->id).text);
        options_set(options, "all", NULL);
        options_set(options, "miss", NULL);
        pin_bound(options, "since", job->catalog->filter.since, run);
        pin_bound(options, "until", job->catalog->filter.until, run);
    }
    return options;
}

GHashTable *options_of_job(const struct export_job *job) {
    return options_of_run(job, only_run(job));
}

char *options_text(GHashTable *options, const char *takes) {
    GString *text = g_string_new(NULL);
    for (const struct flag *option = question_options; option->name; option++) {
        const char *value = g_hash_table_lookup(options, option->name);
        if (!value || !question_kind_takes(&(struct question_kind){.options = takes}, option->name))
            continue;
        g_auto(GStrv) values = g_strsplit(value, "\n", option->has_lines ? -1 : 1);
        for (guint i = 0; i < MAX(g_strv_length(values), 1); i++) {
            g_autofree char *quoted = text_for_shell(values[i] ?: "");
            g_string_append_printf(text, " --%s", option->name);
            if (option->value)
                g_string_append_printf(text, " %s", quoted);
        }
    }
    return g_string_free(text, FALSE);
}

char *command_text(const struct export_job *job, const char *words, GHashTable *options,
                   const char *takes) {
    g_autofree char *store = job->scope.store ? text_for_shell(job->scope.store) : NULL;
    g_autofree char *flags = options_text(options, takes);
    return g_strconcat("profctl ", words, store ? " --db " : "", store ? store : "", flags, NULL);
}

void commands_complete(const struct export_job *job, GPtrArray *notes) {
    const struct run *run = only_run(job);
    struct short_text number = text_integer(run ? run->id : 0);
    struct suggestion_scope scope = job->scope;
    if (run)
        scope.run = number.text;
    suggestions_complete(notes, &scope);
}
