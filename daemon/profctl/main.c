#include "cli/ask.h"

#include <errno.h>
#include <string.h>

static const struct command *const commands[] = {
    &command_record, &command_sample,  &command_import,  &command_view,   &command_top,
    &command_tail,   &command_compare, &command_diff,    &command_report, &command_export,
    &command_watch,  &command_enable,  &command_disable, &command_pin,    &command_unpin,
    &command_rm,     &command_status,  &command_metrics, &command_doctor, NULL,
};

static void print_line(const char *name, const char *summary) {
    g_autofree char *lead = g_strndup(summary, strcspn(summary, ";"));
    command_print_entry(name, lead);
}

static void print_help(void) {
    printf("Usage: profctl COMMAND [OPTIONS]\n\nRecords programs with profd, and answers questions "
           "about them.\n\n"
           "Commands:\n");
    for (const struct command *const *command = commands; *command; command++)
        print_line((*command)->name, (*command)->summary);
    printf("\nQuestions (of the newest run, unless told otherwise):\n");
    for (const struct question_kind *const *kind = question_kinds; *kind; kind++)
        print_line((*kind)->name, (*kind)->summary);
    printf("\nExamples:\n"
           "  profctl record -- ./a.out\n"
           "  profctl query --top 20\n"
           "  profctl COMMAND --help\n");
}

static int dispatch(int argc, char **argv, int *failure_status, struct error *err) {
    if (argc == 0)
        return error_set(err, -EINVAL, "a command is missing; see `profctl --help`");
    bool wants_help = strcmp(argv[0], "help") == 0 || strcmp(argv[0], "--help") == 0 ||
                      strcmp(argv[0], "-h") == 0;
    if (wants_help && argc > 1)
        return dispatch(2, (char *[]){argv[1], "--help", NULL}, failure_status, err);
    if (wants_help)
        return print_help(), 0;
    if (strcmp(argv[0], "--version") == 0)
        return puts("profctl " PROFD_VERSION), 0;
    const struct question_kind *kind = question_kind_named(argv[0]);
    if (kind)
        return ask_run(kind, argc, argv, err);
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp((*command)->name, argv[0]) != 0)
            continue;
        if ((*command)->failure_status)
            *failure_status = (*command)->failure_status;
        return command_run(*command, argc, argv, err);
    }
    if (argv[0][0] == '-')
        return error_set(err, -EINVAL, "%s must come after a command; see `profctl --help`",
                         argv[0]);
    return error_set(err, -EINVAL, "there is no command '%s'; see `profctl --help`", argv[0]);
}

int main(int argc, char **argv) {
    struct error err;
    int failure_status = EXIT_ERROR, status = dispatch(argc - 1, argv + 1, &failure_status, &err);
    if (status >= 0)
        return status;
    log_line("%s", err.text);
    return failure_status;
}
