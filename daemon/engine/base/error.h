/* error.h: an error is a negative errno and a sentence, made where the cause is known and shown
 * once, by main() or in a reply. */
#pragma once

struct error {
    char text[512];
};

void error_format(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Fills @err and yields @code. */
#define error_set(err, code, ...)                                                                  \
    __extension__({                                                                                \
        int error_code_ = (code);                                                                  \
        error_format(err, __VA_ARGS__);                                                            \
        error_code_ < 0 ? error_code_ : -1;                                                        \
    })

/* Returns from the caller if @call fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        int try_code_ = (call);                                                                    \
        if (try_code_ < 0)                                                                         \
            return try_code_;                                                                      \
    } while (0)

/* One line on standard error, after the program's name, with control characters made harmless. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
