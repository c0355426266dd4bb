#include "metrics/prometheus.h"

#include "base/text.h"
#include "table/render.h"

#include <errno.h>
#include <unistd.h>

static void add_head(GString *out, const char *name, const char *type, const char *help) {
    g_string_append_printf(out, "# HELP profd_%s %s\n# TYPE profd_%s %s\n", name, help, name, type);
}

void prometheus_head(GString *out, const char *name, const char *help) {
    add_head(out, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge", help);
}

void prometheus_histogram_head(GString *out, const char *name, const char *help) {
    add_head(out, name, "histogram", help);
}

static void add_value(GString *out, struct cell value) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append(out, value.type == CELL_REAL ? render_real(digits, value.real)
                                                 : text_integer(value.integer).text);
}

void prometheus_label(GString *labels, const char *name, struct cell value) {
    g_string_append_printf(labels, "%s%s=\"", labels->len ? "," : "", name);
    /* One invalid byte would make Prometheus refuse the whole scrape. */
    g_autofree char *text = value.type == CELL_TEXT ? g_utf8_make_valid(value.text, -1) : NULL;
    for (const char *at = text; at && *at; at++) {
        if (strchr("\\\"\n", *at))
            g_string_append_c(labels, '\\');
        g_string_append_c(labels, *at == '\n' ? 'n' : *at);
    }
    if (value.type == CELL_INTEGER)
        add_value(labels, value);
    g_string_append_c(labels, '"');
}

void prometheus_sample(GString *out, const char *name, const char *labels, struct cell value) {
    g_string_append(g_string_append(out, "profd_"), name);
    if (labels[0])
        g_string_append_c(g_string_append(g_string_append_c(out, '{'), labels), '}');
    add_value(g_string_append_c(out, ' '), value);
    g_string_append_c(out, '\n');
}

static void print_for_terminal(const char *text) {
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line && **line; line++) {
        g_autofree char *harmless = text_for_terminal(*line);
        puts(harmless);
    }
}

int prometheus_print(const GString *text, struct error *err) {
    if (isatty(STDOUT_FILENO))
        print_for_terminal(text->str);
    else
        fputs(text->str, stdout);
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        return error_set(err, -errno, "cannot write the output: %s", g_strerror(errno));
    return 0;
}
