/* error.h: an error is a negative errno and a sentence, made where the cause is known and shown
 * once, by main() or in a reply. */
#pragma once

struct error {
    char text[512];
    char suggestion[48]; /* arguments for profctl, with spaces between; or empty */
};

void error_format(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Fills @err and yields @code. */
#define error_set(err, code, ...)                                                                  \
    __extension__({                                                                                \
        int error_code_ = (code);                                                                  \
        error_format(err, __VA_ARGS__);                                                            \
        error_code_ < 0 ? error_code_ : -1;                                                        \
    })

/* Adds a command that helps, which profctl completes with --db and the like. Returns @code. */
int error_suggest(struct error *err, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Returns from the caller if @call fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        int try_code_ = (call);                                                                    \
        if (try_code_ < 0)                                                                         \
            return try_code_;                                                                      \
    } while (0)

/* Numbered as syslog does. */
enum log_level { LOG_LEVEL_ERROR = 3, LOG_LEVEL_WARNING = 4, LOG_LEVEL_INFO = 6 };

/* One line on standard error, after the program's name, with control characters made harmless. The
 * journal knows the name, and is given the level instead. */
void log_at(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define log_line(...) log_at(LOG_LEVEL_WARNING, __VA_ARGS__)
