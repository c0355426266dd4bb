#include "serve/controls/control.h"

#include "base/flags.h"
#include "store/where/conditions.h"

#include <errno.h>

#define OPTION(field, type)                                                                        \
    { #field, .parse = flag_parse_##type, .offset = offsetof(struct control_options, field) }

static const struct flag known_options[] = {
    OPTION(command, text),        OPTION(labels, text),
    OPTION(pattern, text),        OPTION(process, text),
    OPTION(runs, text),           OPTION(zone, text),
    OPTION(run, count),           OPTION(pid, count),
    OPTION(recording, count),     OPTION(refused, count),
    OPTION(stores_lost, count),   OPTION(feed_version, count),
    OPTION(own_pid, count),       OPTION(hz, count),
    OPTION(stack_bytes, count),   OPTION(remove, count),
    OPTION(token, integer),       OPTION(time, integer),
    OPTION(exit_status, integer), OPTION(signal, integer),
    OPTION(over, duration),       OPTION(keep, duration),
    OPTION(every, duration),      OPTION(switches, switch),
    OPTION(by_daemon, switch),    OPTION(frames, switch),
    OPTION(where, conditions),    {0},
};

/* Unknown options are ignored, so that a newer profctl can still control this daemon. */
static int parse_options(struct control_options *options, GHashTable *given, struct error *err) {
    *options = (struct control_options){"",
                                        "",
                                        "",
                                        "",
                                        "",
                                        "",
                                        "",
                                        .stores_lost = INT64_MAX,
                                        .remove = -1,
                                        .over = -1,
                                        .keep = -1,
                                        .every = -1,
                                        .count = g_hash_table_size(given)};
    for (const struct flag *flag = known_options; flag->name; flag++) {
        const char *text = g_hash_table_lookup(given, flag->name);
        if (text)
            TRY(flag_set(flag, options, text, err));
    }
    return 0;
}

struct cell control_cell(struct control *control, const char *text) {
    return CELL_STRING(g_string_chunk_insert(control->texts, text));
}

int controls_run(const struct service *service, const char *name, GHashTable *options,
                 struct table *table, struct error *err) {
    static const struct {
        const char *name;
        void (*run)(const struct collector_state *state, void *control);
    } controls[] = {
        {"status", control_status},       {"enable", control_switch},
        {"disable", control_switch},      {"rm", control_run_admin},
        {"pin", control_run_admin},       {"unpin", control_run_admin},
        {"start_run", control_start_run}, {"end_run", control_end_run},
        {"locate", control_locate},       {"start_sampling", control_start_sampling},
        {"sampling", control_sampling},   {"stop_sampling", control_stop_sampling},
        {"watch", control_watch},         {"refusal", control_refusal},
    };
    size_t which = 0;
    while (which < G_N_ELEMENTS(controls) && strcmp(controls[which].name, name) != 0)
        which++;
    if (which == G_N_ELEMENTS(controls))
        return error_set(err, -EINVAL, "profd %s cannot answer '%s'", PROFD_VERSION, name);
    g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(struct cell));
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
    struct control control = {service, name, .table = table, cells, texts, err};
    TRY(parse_options(&control.options, options, err));
    collector_call(service->collector, controls[which].run, &control);
    TRY(control.result);
    for (guint at = 0; at < cells->len; at += table->columns->len)
        table_add_row(table, &g_array_index(cells, struct cell, at), table->columns->len);
    return 0;
}
