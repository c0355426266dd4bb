#include "query/hint.h"

#include "store/location.h"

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
