#include "config.h"

#include "base/text_span.h"
#include "proto/quantity.h"
#include "store/where/conditions.h"

#include <errno.h>
#include <ini.h>
#include <stdio.h>

enum { MAX_FILE_BYTES = 1 << 20 };

enum config_section { SECTION_NONE, SECTION_STORE, SECTION_WATCH };
enum key { MAX_SIZE, MAX_AGE, ZONE, FRAMES, PROCESS, OVER, KEEP, EVERY, WHERE, KEYS };

static const struct {
    const char *name;
    enum config_section section;
} keys[KEYS] = {
    {"max_size", SECTION_STORE}, {"max_age", SECTION_STORE}, {"zone", SECTION_WATCH},
    {"frames", SECTION_WATCH},   {"process", SECTION_WATCH}, {"over", SECTION_WATCH},
    {"keep", SECTION_WATCH},     {"every", SECTION_WATCH},   {"where", SECTION_WATCH},
};
static const char *const headings[] = {NULL, "[store]", "[watch NAME]"};

struct config_parser {
    struct config *config;
    char **lines;
    int line, section_line;
    enum config_section section;
    int set_at[KEYS]; /* lines */
    struct watch_rule watch;
    struct error *err;
    int result;
};

__attribute__((format(printf, 3, 4))) static void fail(struct config_parser *parser, int line,
                                                       const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (parser->result == 0)
        parser->result =
            error_set(parser->err, -EINVAL, "%s, line %d: %s", parser->config->path, line, text);
}

static bool is_one_of(const char *text, const char *const *words) {
    g_autofree char *lower = g_ascii_strdown(text, -1);
    return g_strv_contains(words, lower);
}

static bool lifts_cap(const char *value) {
    return is_one_of(value, (const char *[]){"none", "unlimited", "off", "infinity", "0", NULL});
}

static int64_t read_size_cap(struct config_parser *parser, const char *value) {
    uint64_t bytes = 0;
    if (lifts_cap(value))
        return 0;
    if (!quantity_parse_size(value, strlen(value), &bytes))
        fail(parser, parser->line, "max_size takes a size such as 500M or 1.5G, or none, not '%s'",
             value);
    else if (bytes < POLICY_MIN_BYTES)
        fail(parser, parser->line, "max_size must be %s at least, and '%s' is %s",
             text_bytes(POLICY_MIN_BYTES).text, value, text_bytes((int64_t)bytes).text);
    return (int64_t)bytes;
}

static int64_t read_time(struct config_parser *parser, enum key key, const char *value,
                         const char *examples) {
    uint64_t ns = 0;
    if (!quantity_parse_time(value, strlen(value), &ns))
        fail(parser, parser->line, "%s takes a time with a unit, such as %s, not '%s'",
             keys[key].name, examples, value);
    return (int64_t)ns;
}

static int64_t read_age_cap(struct config_parser *parser, const char *value) {
    int64_t ns = lifts_cap(value) ? 0 : read_time(parser, MAX_AGE, value, "12h or 7d, or none");
    /* Refuse to guess: reading months as minutes would delete months of events. */
    if (g_str_has_suffix(value, "M"))
        fail(parser, parser->line, "'%s' could be minutes or months; write min, or d for days",
             value);
    return ns;
}

static const char *read_pattern(struct config_parser *parser, enum key key, const char *value) {
    if (!value[0] && key != FRAMES)
        fail(parser, parser->line, "%s takes a name, or a pattern with *", keys[key].name);
    bool main_frames = key == FRAMES && is_one_of(value, (const char *[]){"yes", "true", NULL});
    return g_string_chunk_insert(parser->config->texts, main_frames ? "" : value);
}

static void add_condition(struct config_parser *parser, const char *value) {
    struct watch_rule *watch = &parser->watch;
    g_autofree char *all =
        g_strjoin("\n", watch->where ?: value, watch->where ? value : NULL, NULL);
    struct error expected;
    if (flag_parse_conditions(&watch->where, g_string_chunk_insert(parser->config->texts, all),
                              &expected) < 0)
        fail(parser, parser->line, "where takes %s, not '%s'", expected.text, value);
}

static void set(struct config_parser *parser, enum key key, const char *value) {
    struct watch_rule *watch = &parser->watch;
    if (key == MAX_SIZE)
        parser->config->policy.max_bytes = read_size_cap(parser, value);
    else if (key == MAX_AGE)
        parser->config->policy.max_age_ns = read_age_cap(parser, value);
    else if (key == ZONE || key == FRAMES)
        watch->name = read_pattern(parser, key, value);
    else if (key == WHERE)
        add_condition(parser, value);
    else if (key == PROCESS)
        watch->process = read_pattern(parser, key, value);
    else
        *(key == OVER   ? &watch->over
          : key == KEEP ? &watch->keep
                        : &watch->every) = read_time(parser, key, value, "20ms or 5s");
}

/* inih has taken off a comment that starts with a semicolon. */
static char *clean_value(const char *raw) {
    const char *quote = raw[0] == '"' || raw[0] == '\'' ? strchr(raw + 1, raw[0]) : NULL;
    const char *after = quote ? quote + 1 + strspn(quote + 1, " \t") : NULL;
    if (after && (!*after || *after == '#'))
        return g_strndup(raw + 1, (gsize)(quote - raw - 1));
    const char *comment = raw[0] == '#' ? raw : strstr(raw, " #");
    return g_strchomp(g_strndup(raw, comment ? (gsize)(comment - raw) : strlen(raw)));
}

static void fail_on_unknown_key(struct config_parser *parser, const char *name) {
    g_autoptr(GString) known = g_string_new(NULL);
    for (enum key key = 0; key < KEYS; key++)
        if (keys[key].section == MAX(parser->section, SECTION_STORE))
            g_string_append_printf(known, "%s%s", known->len ? ", " : "", keys[key].name);
    fail(parser, parser->line, "unknown key '%s'; %s has %s", name,
         headings[MAX(parser->section, SECTION_STORE)], known->str);
}

static int on_pair(void *data, const char *section, const char *name, const char *raw) {
    (void)section;
    struct config_parser *parser = data;
    g_autofree char *spelled = g_strdelimit(g_ascii_strdown(name, -1), "- ", '_');
    g_autofree char *value = clean_value(raw);
    enum key key = 0;
    while (key < KEYS && strcmp(keys[key].name, spelled) != 0)
        key++;
    if (key == KEYS) {
        fail_on_unknown_key(parser, name);
    } else if (keys[key].section != parser->section) {
        fail(parser, parser->line, "%s belongs under %s", name, headings[keys[key].section]);
    } else if (parser->set_at[key] && key != WHERE) {
        fail(parser, parser->line, "%s is set on line %d already", name, parser->set_at[key]);
    } else {
        parser->set_at[key] = parser->line;
        set(parser, key, value);
    }
    return 1;
}

static void end_section(struct config_parser *parser) {
    if (parser->section != SECTION_WATCH)
        return;
    if (!parser->set_at[ZONE] == !parser->set_at[FRAMES])
        fail(parser, parser->section_line, "a watch needs either zone or frames");
    else if (parser->set_at[FRAMES] && parser->set_at[WHERE])
        fail(parser, parser->set_at[WHERE], "frames have no attributes, so where needs zone");
    else if (!parser->set_at[OVER])
        fail(parser, parser->section_line, "a watch needs over, such as over = 20ms");
    else if (parser->config->watches->len == WATCH_MAX_RULES)
        fail(parser, parser->section_line, "there may be %d watches at most", WATCH_MAX_RULES);
    if (!parser->set_at[EVERY])
        parser->watch.every = MAX(WATCH_DEFAULT_EVERY_NS, parser->watch.keep);
    parser->watch.of_frames = parser->set_at[FRAMES];
    g_array_append_val(parser->config->watches, parser->watch);
}

/* Sections are parsed here, because inih does not report an empty section, and cannot tell two
 * sections with the same name apart. */
static void start_section(struct config_parser *parser, const char *line) {
    end_section(parser);
    const char *word = line + 1 + strspn(line + 1, " "), *rest = strchr(line, ']') + 1;
    g_autofree char *kind = g_ascii_strdown(word, (gssize)strcspn(word, " .:-_]"));
    parser->section = strcmp(kind, "store") == 0   ? SECTION_STORE
                      : strcmp(kind, "watch") == 0 ? SECTION_WATCH
                                                   : SECTION_NONE;
    if (parser->section == SECTION_NONE)
        fail(parser, parser->line, "unknown section %s; there are [store] and [watch NAME]", line);
    if (!strchr("#;", rest[strspn(rest, " ")]))
        fail(parser, parser->line, "a key needs a line of its own, after the section's");
    parser->section_line = parser->line;
    parser->watch = (struct watch_rule){.process = "", .keep = WATCH_DEFAULT_KEEP_NS};
    memset(parser->set_at + ZONE, 0, (KEYS - ZONE) * sizeof(*parser->set_at));
}

/* inih's line reader. It counts lines, because inih does not give its handler the line number. It
 * strips indentation, which inih would take for a continuation of the previous line. */
static char *give_line(char *buffer, int size, void *data) {
    struct config_parser *parser = data;
    if (parser->result < 0 || !parser->lines[parser->line])
        return NULL;
    char *line = g_strstrip(g_strdelimit(parser->lines[parser->line++], "\t", ' '));
    if (line[0] == '#' || line[0] == ';')
        line[0] = '\0';
    if (!g_utf8_validate(line, -1, NULL))
        fail(parser, parser->line, "this is not UTF-8 text");
    else if (g_strlcpy(buffer, line, (gsize)size) > (gsize)size - 3)
        fail(parser, parser->line, "a line may have %d bytes at most", size - 3);
    else if (line[0] == '[' && strchr(line, ']'))
        start_section(parser, line);
    return parser->result < 0 ? NULL : buffer;
}

static int parse(struct config *config, GString *text, struct error *err) {
    if (strlen(text->str) != text->len)
        return error_set(err, -EINVAL, "%s is not UTF-8 text; save it as that", config->path);
    static const char *const plain[][2] = {
        {"\ufeff", ""}, {"\r\n", "\n"}, {"\r", "\n"}, {"\u00a0", " "}, {"\u202f", " "}};
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++) {
        g_auto(GStrv) pieces = g_strsplit(text->str, plain[i][0], -1);
        g_autofree char *joined = g_strjoinv(plain[i][1], pieces);
        g_string_assign(text, joined);
    }
    g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
    struct config_parser parser = {.config = config, .lines = lines, .err = err};
    int malformed = ini_parse_stream(give_line, &parser, on_pair, &parser);
    if (malformed > 0) {
        /* Report this error. Any other was on a later line, or was caused by this one. */
        parser.result = 0;
        fail(&parser, malformed, "expected key = value or [section], not '%s'",
             g_strchug(lines[malformed - 1]));
    }
    end_section(&parser);
    config->has_max_size = parser.set_at[MAX_SIZE];
    return parser.result;
}

DEFINE_CLEANUP(FILE *, fclose)

static int read_file(struct config *config, bool is_required, struct error *err) {
    CLEANUP(fclose) FILE *file = fopen(config->path, "re");
    int code = errno;
    g_autofree char *folder = g_path_get_dirname(config->path);
    if (!file && !is_required && (code == ENOENT || !g_file_test(folder, G_FILE_TEST_IS_DIR)))
        return 0;
    g_autoptr(GString) text = g_string_sized_new(MAX_FILE_BYTES + 1);
    if (file)
        g_string_set_size(text, fread(text->str, 1, MAX_FILE_BYTES + 1, file));
    if (!file || ferror(file))
        return error_set(err, -EIO, "cannot read %s: %s", config->path,
                         g_strerror(file ? errno : code));
    if (text->len > MAX_FILE_BYTES)
        return error_set(err, -EFBIG, "%s is larger than %s, so it is no configuration",
                         config->path, text_bytes(MAX_FILE_BYTES).text);
    config->has_file = true;
    return parse(config, text, err);
}

int config_new(struct config **out, const char *path, struct error *err) {
    CLEANUP(config_free) struct config *config = g_new(struct config, 1);
    *config = (struct config){
        .path = path ? g_canonicalize_filename(path, NULL)
                     : g_build_filename(g_get_user_config_dir(), "profd", "profd.conf", NULL),
        .policy.max_bytes = POLICY_DEFAULT_BYTES,
        .watches = g_array_new(FALSE, FALSE, sizeof(struct watch_rule)),
        .texts = g_string_chunk_new(256),
    };
    TRY(read_file(config, path, err));
    config->policy.watches = (const struct watch_rule *)config->watches->data;
    config->policy.n_watches = config->watches->len;
    *out = STEAL(config);
    return 0;
}

void config_free(struct config *config) {
    if (!config)
        return;
    g_free(config->path);
    g_array_unref(config->watches);
    g_string_chunk_free(config->texts);
    g_free(config);
}

void config_spare_recording(struct config *config, bool is_named) {
    if (!is_named || !config->has_max_size)
        config->policy.max_bytes = 0;
    if (!is_named)
        config->policy.max_age_ns = 0;
}

char *config_describe(const struct policy *policy) {
    return g_strdup_printf("max_size %s, max_age %s, %zu %s",
                           policy->max_bytes ? text_bytes(policy->max_bytes).text : "none",
                           policy->max_age_ns ? text_span(policy->max_age_ns).text : "none",
                           policy->n_watches,
                           text_plural((int64_t)policy->n_watches, "watch", "watches"));
}

static GMutex published_mutex;
static struct config_report published;

void config_publish(const struct config *config) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&published_mutex);
    published = (struct config_report){
        .max_bytes = config->policy.max_bytes,
        .max_age_ns = config->policy.max_age_ns,
        .n_watches = (int64_t)config->policy.n_watches,
        .reload_error = published.reload_error,
    };
    g_strlcpy(published.path, config->has_file ? config->path : "", sizeof(published.path));
}

void config_publish_reload_error(const struct error *err) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&published_mutex);
    published.reload_error = err ? *err : (struct error){""};
}

struct config_report config_published(void) {
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&published_mutex);
    return published;
}
