#include "cli/command.h"

#include "cli/clock_options.h"
#include "query/question.h"

#include <errno.h>
#include <getopt.h>
#include <string.h>
#include <sys/ioctl.h>

enum { FIRST_LONG_FLAG = 256, HELP_WIDTH = 80 };

/* The cursor is at @indent already. */
static void print_wrapped(const char *text, int indent) {
    g_auto(GStrv) lines = render_wrap(text, HELP_WIDTH - indent);
    for (char **line = lines; *line; line++)
        printf("%*s%s\n", line == lines ? 0 : indent, "", *line);
}

void command_print_entry(const char *name, const char *text) {
    print_wrapped(text, printf("  %-11s ", name));
}

static bool value_is_optional(const struct flag *flag) {
    return flag->value && g_str_has_prefix(flag->value, "[=");
}

static void print_help(const struct command *command) {
    printf("Usage: profctl %s [OPTIONS]%s%s\n\n", command->name, command->words ? " " : "",
           command->words ? command->words : "");
    g_autofree char *summary =
        g_strdup_printf("%c%s.", g_ascii_toupper(command->summary[0]), command->summary + 1);
    print_wrapped(summary, 0);
    printf("\nOptions:\n");
    for (const struct flag *flag = command->flags; flag->name; flag++) {
        g_autofree char *letter =
            flag->letter ? g_strdup_printf("-%c, ", flag->letter) : g_strdup("");
        g_autofree char *left =
            g_strdup_printf("%s--%s%s%s", letter, flag->name, value_is_optional(flag) ? "" : " ",
                            flag->value ? flag->value : "");
        print_wrapped(flag->help, printf("  %-21s ", left));
    }
    if (command->print_more_help)
        command->print_more_help();
    g_auto(GStrv) examples = g_strsplit(command->examples, "\n", -1);
    printf("\nExamples:\n");
    for (char **example = examples; *example; example++)
        printf("  %s\n", *example);
}

/* The most positional arguments allowed: as many as --help names, or any number if it has "...". */
static int most_words(const struct command *command) {
    if (command->words_end_flags || (command->words && strstr(command->words, "...")))
        return INT_MAX;
    g_auto(GStrv) names = g_strsplit(command->words ? command->words : "", " ", -1);
    return (int)g_strv_length(names);
}

static void set_flag(struct command_line *line, const struct flag *flag, const char *value,
                     GStringChunk *texts) {
    const char *earlier = g_hash_table_lookup(line->values, flag->name);
    if (earlier && flag->repeats) {
        g_autofree char *both = g_strjoin(flag->has_lines ? "\n" : ",", earlier, value, NULL);
        value = g_string_chunk_insert(texts, both);
    }
    g_hash_table_insert(line->values, (void *)flag->name, (void *)value);
}

static int refuse_word(const struct command *command, const char *word, struct error *err) {
    if (flag_find(command->flags, "db") && g_file_test(word, G_FILE_TEST_IS_REGULAR))
        return error_set(err, -EINVAL, "unexpected argument '%s'; name a store with --db", word);
    return error_set(err, -EINVAL, "unexpected argument '%s'; see `profctl %s --help`", word,
                     command->name);
}

/* Returns 1 if help was asked for. */
static int parse(const struct command *command, int argc, char **argv, struct command_line *line,
                 GStringChunk *texts, struct error *err) {
    g_autoptr(GArray) known = g_array_new(TRUE, TRUE, sizeof(struct option));
    g_autoptr(GString) letters = g_string_new(command->words_end_flags ? "+:h" : ":h");
    for (const struct flag *flag = command->flags; flag->name; flag++) {
        int takes = flag->value ? required_argument : no_argument;
        struct option option = {flag->name, value_is_optional(flag) ? optional_argument : takes,
                                NULL,
                                flag->letter ? flag->letter : FIRST_LONG_FLAG + (int)known->len};
        g_array_append_val(known, option);
        if (flag->letter)
            g_string_append_printf(letters, "%c%s", flag->letter, flag->value ? ":" : "");
    }
    g_array_append_vals(known, &(struct option){"help", no_argument, NULL, 'h'}, 1);
    for (int found;
         (found = getopt_long(argc, argv, letters->str, (void *)known->data, NULL)) != -1;) {
        if (found == 'h')
            return 1;
        if (found == ':')
            return error_set(err, -EINVAL, "%s needs a value", argv[optind - 1]);
        if (found == '?') {
            const char letter[] = {'-', (char)optopt, '\0'};
            return error_set(
                err, -EINVAL, "%s has no option %s; see `profctl %s --help`", command->name,
                optopt && optopt < FIRST_LONG_FLAG ? letter : argv[optind - 1], command->name);
        }
        guint place = 0;
        while (g_array_index(known, struct option, place).val != found)
            place++;
        set_flag(line, &command->flags[place], optarg ? optarg : "true", texts);
    }
    line->words = argv + optind;
    line->n_words = argc - optind;
    return line->n_words > most_words(command) ? refuse_word(command, argv[argc - 1], err) : 0;
}

static GArray *all_flags(const struct command *command) {
    GArray *flags = g_array_new(TRUE, TRUE, sizeof(struct flag));
    g_auto(GStrv) names =
        g_strsplit(command->engine_options ? command->engine_options : "", " ", -1);
    for (const struct flag *option = question_options; option->name; option++)
        if (g_strv_contains((const char *const *)names, option->name))
            g_array_append_vals(flags, option, 1);
    for (const struct flag *flag = command->flags; flag && flag->name; flag++)
        g_array_append_vals(flags, flag, 1);
    if (command->add_flags)
        command->add_flags(flags);
    return flags;
}

static void word_suggestion(struct error *err, const struct suggestion_scope *scope) {
    CLEANUP(note_free) struct note *note = suggestion_of_error(err, scope);
    g_autofree char *command = note_command_line(note);
    error_format(err, "%s; try `%s`", err->text, command);
}

int command_run(const struct command *command, int argc, char **argv, struct error *err) {
    g_autoptr(GArray) flags = all_flags(command);
    struct command whole = *command;
    whole.flags = (const struct flag *)flags->data;
    g_autoptr(GHashTable) values = g_hash_table_new(g_str_hash, g_str_equal);
    struct command_line line = {.values = values};
    g_autoptr(GStringChunk) texts = g_string_chunk_new(256);
    int wants_help;
    TRY(wants_help = parse(&whole, argc, argv, &line, texts, err));
    if (wants_help)
        return print_help(&whole), 0;
    if (!command->resolves_clock_times)
        TRY(clock_options_resolve(values, g_hash_table_lookup(values, "db"),
                                  g_hash_table_contains(values, "clickhouse"), texts, err));
    line.scope = suggestion_scope_of(values);
    int status = command->run(command, &line, err);
    if (status < 0 && err->suggestion[0])
        word_suggestion(err, &line.scope);
    return status;
}

const char *command_line_take(struct command_line *line, const char *flag) {
    const char *value = g_hash_table_lookup(line->values, flag);
    g_hash_table_remove(line->values, flag);
    return value;
}

int command_line_take_number(struct command_line *line, const char *flag, int least, int most,
                             int64_t *value, struct error *err) {
    const char *text = command_line_take(line, flag);
    if (text && !g_ascii_string_to_signed(text, 10, least, most, value, NULL))
        return error_set(err, -EINVAL, "--%s takes a number from %d to %d, not '%s'", flag, least,
                         most, text);
    return 0;
}

static int terminal_width(void) {
    const char *columns = getenv("COLUMNS");
    gint64 width;
    if (columns && g_ascii_string_to_signed(columns, 10, 1, 10000, &width, NULL))
        return (int)width;
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

int command_line_renderer(struct command_line *line, struct renderer **out, struct error *err) {
    const char *format = command_line_take(line, "format"), *no_color = getenv("NO_COLOR");
    TRY(renderer_new(out, format ? format : "table", stdout, err));
    (*out)->width = terminal_width();
    (*out)->color = isatty(STDOUT_FILENO) && !(no_color && no_color[0]) &&
                    g_strcmp0(getenv("TERM"), "dumb") != 0;
    return 0;
}

int command_print(struct table *table, struct error *err) {
    int result = table_finish(table);
    if (result < 0 && result != -EPIPE)
        return error_set(err, result, "cannot write the output: %s", g_strerror(-result));
    return 0;
}
