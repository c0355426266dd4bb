#include "client/core/process/signature.h"

#include <stdbool.h>
#include <string.h>

/* A part of a name, between two "::". */
struct name_part {
    const char *name;
    size_t length; /* 0 if it is unnamed */
    bool is_function;
    const char *end;
};

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static size_t word_length(const char *text) {
    return strcspn(text, " :<>()[]{}*&,+-/%^|!=\"");
}

static bool is_word(const char *text, const char *word) {
    return word_length(text) == strlen(word) && starts_with(text, word);
}

/* @at is an opening bracket. Inside other brackets, < and > may be operators. */
static const char *skip_brackets(const char *at) {
    int depth = 0, angles = 0;
    do {
        if (strchr("([{", *at))
            depth++;
        else if (strchr(")]}", *at))
            depth--;
        else if (depth == 0)
            angles += (*at == '<') - (*at == '>' && at[-1] != '-');
    } while (*++at && (depth > 0 || angles > 0));
    return at;
}

static const char *skip_qualifiers(const char *at) {
    while (*at == ' ' && (is_word(at + 1, "const") || is_word(at + 1, "volatile") ||
                          is_word(at + 1, "mutable") || at[1] == '&'))
        at += 1 + (at[1] == '&' ? strspn(at + 1, "&") : word_length(at + 1));
    return at;
}

static struct name_part read_part(const char *at) {
    struct name_part part = {at, word_length(at), false, at + word_length(at)};
    bool is_type = is_word(at, "decltype") || is_word(at, "typeof") || starts_with(at, "__attr");
    if (starts_with(at, "<lambda")) {
        part = (struct name_part){"operator()", strlen("operator()"), true, skip_brackets(at)};
    } else if (is_word(at, "operator")) {
        part.end += starts_with(part.end, "()") ? 2 : strcspn(part.end, "(");
        if (at[part.length] != ' ')
            part.length = (size_t)(part.end - at);
    }
    for (; *part.end && strchr("<([{", *part.end); part.end = skip_brackets(part.end))
        part.is_function |= *part.end == '(' && part.length && !is_type;
    if (part.is_function)
        part.end = skip_qualifiers(part.end);
    return part;
}

size_t signature_scope(const char *signature, char *out, size_t size) {
    size_t length = 0;
    for (const char *at = signature; *at;) {
        /* A function that returns a pointer to another: "void (*Menu::action())(int)". */
        if (starts_with(at, "(*") || starts_with(at, "(&"))
            at += 2;
        struct name_part part = read_part(at);
        if (!starts_with(part.end, "::")) {
            if (part.is_function)
                return length <= size ? length : 0;
            length = 0; /* that was the return type */
            at = part.end + (part.end == at && *at);
            continue;
        }
        if (part.length && length + part.length + 2 <= size)
            mempcpy(mempcpy(out + length, part.name, part.length), "::", 2);
        length += part.length ? part.length + 2 : 0;
        at = part.end + 2;
    }
    return 0;
}
