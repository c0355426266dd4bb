#include "serve/controls/control.h"

#include "base/map.h"
#include "base/text.h"
#include "proto/rules.h"
#include "store/read/process_names.h"

#include <errno.h>

struct cell control_rules(struct control *control, const struct producer *producer) {
    char rules[ARENA_RULES_BYTES];
    arena_view_copy_rules(producer->view, rules);
    g_autoptr(GString) list = g_string_new(NULL);
    for (const char *rule = rules; *rule; rule += strlen(rule) + 1)
        if (list->len || rule[0] == '-')
            g_string_append_printf(list, "%s%s%s", list->len ? ", " : "",
                                   rule[0] == '+' ? "not " : "", rule + 1);
    return control_cell(control, list->str);
}

static bool picks_producer(const struct control *control, const struct producer *producer) {
    const char *pattern = control->options.process, *name = producer->view->identity.name;
    int64_t run = control->options.run;
    return (!run || run == producer->run) &&
           (!pattern[0] || strcmp(pattern, text_integer(producer->pid).text) == 0 ||
            rules_match(pattern, strlen(pattern), name, strlen(name)));
}

static bool names_site(const char *pattern, const struct site *site) {
    const char *const texts[] = {site->name, site_short_name(site), site->category};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (rules_match(pattern, strlen(pattern), texts[i], strlen(texts[i])))
            return true;
    return false;
}

void control_switch(const struct collector_state *state, void *data) {
    struct control *control = data;
    const char *pattern = control->options.pattern;
    bool off = strcmp(control->name, "disable") == 0, known = false;
    if (!pattern[0]) {
        control->result =
            error_set(control->err, -EINVAL, "%s needs a category or a zone's name", control->name);
        return;
    }
    TABLE_COLUMNS(control->table, {"run", "RUN"}, {"pid", "PID"}, {"name", "PROCESS"},
                  {"switched_off", "OFF"});
    POINTERS_FOR_EACH(struct producer, producer, state->producer_table->producers) {
        if (!picks_producer(control, producer))
            continue;
        if (!producer_add_rule(producer, pattern, off))
            control->result =
                error_set(control->err, -ENOSPC,
                          "pid %d has %d bytes of rules already; `profctl enable '*'` clears them",
                          producer->pid, ARENA_RULES_BYTES);
        known = known || process_names_any_site(state->database, producer->id, names_site, pattern);
        struct cell cells[] = {CELL_INT(producer->run), CELL_INT(producer->pid),
                               control_cell(control, producer->view->identity.name),
                               control_rules(control, producer)};
        g_array_append_vals(control->cells, cells, G_N_ELEMENTS(cells));
    }
    if (control->cells->len == 0)
        control->result =
            error_set(control->err, -ESRCH,
                      "no running program matches; set PROFD_OFF to start one with zones off");
    else if (!known)
        table_note(control->table, NOTE_EMPTY,
                   "No zone or category recorded so far matches '%s'; later ones may.", pattern);
}
