#include "tail/tail_line.h"

#include "base/map.h"
#include "base/text.h"
#include "query/columns.h"
#include "table/render.h"

#include <inttypes.h>
#include <time.h>

struct shown {
    const struct key_format *key_format;
    const struct cell *value;
};

struct tail_line *tail_line_new(void) {
    struct tail_line *line = g_new0(struct tail_line, 1);
    line->shared = g_array_new(FALSE, FALSE, sizeof(struct field));
    line->own = g_array_new(FALSE, FALSE, sizeof(struct field));
    line->shown = g_array_new(FALSE, FALSE, sizeof(struct shown));
    return line;
}

void tail_line_free(struct tail_line *line) {
    g_array_unref(line->shared);
    g_array_unref(line->own);
    g_array_unref(line->shown);
    if (line->prefix)
        g_string_free(line->prefix, TRUE);
    g_free(line);
}

static struct cell find(const GArray *fields, const char *key) {
    ARRAY_FOR_EACH(const struct field, field, fields)
        if (strcmp(field->key, key) == 0)
            return field->value;
    return CELL_NONE;
}

static const char *find_text(const GArray *fields, const char *key) {
    struct cell cell = find(fields, key);
    return cell.type == CELL_TEXT ? cell.text : "";
}

static void append_safely(GString *out, const char *before, const char *text, int width) {
    g_autofree char *safe = text_for_terminal(text);
    g_string_append_printf(out, "%s%s%*s", before, safe, MAX(width - text_width(safe), 0), "");
}

static GString *word_source(const GArray *source) {
    enum { NAME_WIDTH = 10 };
    GString *prefix = g_string_new(NULL);
    g_string_printf(prefix, "%7" PRId64, find(source, "pid").integer);
    append_safely(prefix, " ", find_text(source, "process"), NAME_WIDTH);
    int64_t tid = find(source, "tid").integer;
    g_autofree char *number = tid ? g_strdup_printf("%" PRId64, tid) : g_strdup("-");
    const char *thread = find_text(source, "thread"), *kind = find_text(source, "kind");
    append_safely(prefix, " ", thread[0] ? thread : number, NAME_WIDTH);
    append_safely(prefix, " ", kind, NAME_WIDTH);
    /* A message's name is just the name of its function, so leave it out. */
    if (find_text(source, "name")[0] && strcmp(kind, "message") != 0)
        append_safely(prefix, " ", find_text(source, "name"), 0);
    return prefix;
}

/* How each key is shown to people. Keys that are not listed appear only in JSON. */
static const struct key_format {
    const char *key, *before;
    enum unit unit;
    const char *usual; /* a value so common that it is left out */
} key_formats[] = {
    {"step", " "},
    {"severity", " "},
    {"mistake", " "},
    {"advice", ": "},
    {"reason", ": "},
    {"loss", " "},
    {"count", ": ", UNIT_COUNT},
    {"duration_ns", " ", UNIT_DURATION},
    {"self_ns", ", self ", UNIT_DURATION},
    {"state", ", ", .usual = "closed"},
    {"cause", ": "},
    {"command", ": "},
    {"id", ", id "},
    {"size_bytes", " ", UNIT_BYTES},
    {"address", " at "},
    {"shared", ", shared"},
    {"on_tid", " on "},
    {"cpu", " on CPU "},
    {"function", " "},
    {"value", " = "},
    {"text", ": "},
    {"attributes", " "},
    {"zone", "  in "},
};

static char *word_value(const struct tail_line *line, const struct key_format *key_format,
                        struct cell value) {
    if (strcmp(key_format->key, "address") == 0)
        return g_strdup(label_of_address((uint64_t)value.integer).text);
    if (strcmp(key_format->key, "value") == 0 && value.type != CELL_TEXT)
        return text_for_terminal(label_of_value(value, find_text(line->shared, "unit")).text);
    return value.type == CELL_BOOLEAN ? g_strdup("") : render_cell(&value, key_format->unit);
}

static void print_clock(int64_t unix_ns, FILE *out) {
    static time_t second = -1;
    static char text[16];
    struct tm parts;
    if (second != unix_ns / 1000000000) {
        second = unix_ns / 1000000000;
        if (localtime_r(&second, &parts))
            strftime(text, sizeof(text), "%T", &parts);
    }
    fprintf(out, "%s.%06d ", text, (int)(MAX(unix_ns, 0) % 1000000000 / 1000));
}

static void lay_out(struct tail_line *line) {
    line->prefix = word_source(line->shared);
    for (size_t i = 0; i < G_N_ELEMENTS(key_formats); i++)
        ARRAY_FOR_EACH(const struct field, field, line->own)
            if (strcmp(field->key, key_formats[i].key) == 0)
                g_array_append_vals(line->shown, &(struct shown){&key_formats[i], &field->value},
                                    1);
}

void tail_line_print_text(struct tail_line *line, FILE *out) {
    if (!line->prefix)
        lay_out(line);
    print_clock(
        find(line->shared, "run_start_unix_ns").integer + find(line->own, "time_ns").integer, out);
    fputs(line->prefix->str, out);
    ARRAY_FOR_EACH(const struct shown, shown, line->shown) {
        const struct key_format *key_format = shown->key_format;
        struct cell value = *shown->value;
        if (value.type == CELL_NULL || (value.type == CELL_BOOLEAN && !value.integer) ||
            (value.type == CELL_TEXT &&
             (!value.text[0] || g_strcmp0(value.text, key_format->usual) == 0)))
            continue;
        g_autofree char *text = word_value(line, key_format, value);
        fputs(key_format->before, out);
        fputs(text, out);
    }
    fputc('\n', out);
}

static void append_to_string(void *string, const char *text, size_t length) {
    g_string_append_len(string, text, (gssize)length);
}

/* The fields as an object. */
static GString *word_json(const GArray *fields) {
    GString *out = g_string_sized_new(256);
    yajl_gen json = yajl_gen_alloc(NULL);
    yajl_gen_config(json, yajl_gen_print_callback, append_to_string, out);
    yajl_gen_config(json, yajl_gen_escape_solidus, 1);
    yajl_gen_map_open(json);
    ARRAY_FOR_EACH(const struct field, field, fields) {
        render_json_cell(json, &CELL_STRING(field->key));
        /* As in the answers to questions. */
        bool is_address = field->value.type == CELL_INTEGER && strcmp(field->key, "address") == 0;
        render_json_cell(json, is_address
                                   ? &CELL_STRING(label_of_address(field->value.integer).text)
                                   : &field->value);
    }
    yajl_gen_map_close(json);
    yajl_gen_free(json);
    return out;
}

void tail_line_print_json(struct tail_line *line, FILE *out) {
    if (!line->prefix)
        line->prefix = word_json(line->shared);
    g_autoptr(GString) own = word_json(line->own);
    /* The two objects are joined into one. */
    fwrite(line->prefix->str, 1, line->prefix->len - 1, out);
    if (line->shared->len && line->own->len)
        fputc(',', out);
    fputs(own->str + 1, out);
    fputc('\n', out);
}
