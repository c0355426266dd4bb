#include "serve/controls/control.h"

#include "base/flags.h"

#include <errno.h>

const char *control_text(const struct control *control, const char *name) {
    const char *text = g_hash_table_lookup(control->options, name);
    return text ? text : "";
}

int64_t control_number(const struct control *control, const char *name) {
    int64_t number;
    return flag_parse_integer(&number, control_text(control, name), &(struct error){0}) == 0
               ? number
               : 0;
}

/* Unknown options are ignored, so that a newer profctl can still control this daemon. */
static int check_numbers(GHashTable *options, struct error *err) {
    static const struct flag numbers[] = {
        {"run", .parse = flag_parse_count},
        {"pid", .parse = flag_parse_count},
        {"token", .parse = flag_parse_integer},
        {"recording", .parse = flag_parse_count},
        {"time", .parse = flag_parse_integer},
        {"exit_status", .parse = flag_parse_integer},
        {"signal", .parse = flag_parse_integer},
        {"refused", .parse = flag_parse_count},
        {"stores_lost", .parse = flag_parse_count},
        {"feed_version", .parse = flag_parse_count},
        {"own_pid", .parse = flag_parse_count},
        {"hz", .parse = flag_parse_count},
        {"stack_bytes", .parse = flag_parse_count},
        {"switches", .parse = flag_parse_count},
        {"by_daemon", .parse = flag_parse_count},
        {"remove", .parse = flag_parse_count},
        {0},
    };
    for (const struct flag *flag = numbers; flag->name; flag++) {
        const char *text = g_hash_table_lookup(options, flag->name);
        if (text)
            TRY(flag_set(flag, &(int64_t){0}, text, err));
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
        {"disable", control_switch},      {"rm", control_amend},
        {"pin", control_amend},           {"unpin", control_amend},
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
    TRY(check_numbers(options, err));
    g_autoptr(GArray) cells = g_array_new(FALSE, FALSE, sizeof(struct cell));
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1024);
    struct control control = {service, name, options, table, cells, texts, err, 0};
    collector_call(service->collector, controls[which].run, &control);
    TRY(control.result);
    for (guint at = 0; at < cells->len; at += table->columns->len)
        table_add_row(table, &g_array_index(cells, struct cell, at), table->columns->len);
    return 0;
}
