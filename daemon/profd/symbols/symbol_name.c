#include "symbols/symbol_name.h"

#include "base/cleanup.h"
#include "symbols/elf_protocol.h"

#include <inttypes.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <xxhash.h>

/* The C++ demangler takes 72 bytes of stack for each byte of a symbol. A symbol can refer to its
 * own parts, so a short one may stand for gigabytes. */
enum { MAX_SYMBOL_BYTES = 64 << 10, MAX_DEMANGLED_BYTES = 16 << 20 };
enum { OPTIONS = DMGL_PARAMS | DMGL_ANSI };

/* The words that gcc and LLVM append to a copy or a piece of a function. */
static const char *const clone_words[] = {
    "cold", "constprop", "isra",        "part",    "lto_priv", "localalias", "clone",
    "llvm", "__uniq",    "specialized", "argelim", "argprom",  NULL,
};

static bool is_number(const char *text) {
    return text[0] && !text[strspn(text, "0123456789")];
}

/* Other suffixes stay, with their numbers: `main._omp_fn.0` is a function of its own. */
static void remove_clone_suffixes(char *symbol) {
    char *number = NULL;
    for (char *dot; (dot = strrchr(symbol, '.')) && dot != symbol;) {
        if (is_number(dot + 1)) {
            number = dot;
        } else if (g_strv_contains(clone_words, dot + 1)) {
            number = NULL;
        } else {
            /* Rust's legacy symbols have dots inside them, and end in E. */
            if (number && number[-1] != 'E')
                *number = '.';
            return;
        }
        *dot = '\0';
    }
}

struct demangled_name {
    GString *text;
    jmp_buf too_long;
};

static void add_piece(const char *piece, size_t length, void *data) {
    struct demangled_name *output = data;
    if (g_string_append_len(output->text, piece, (gssize)length)->len > MAX_DEMANGLED_BYTES)
        longjmp(output->too_long, 1);
}

static char *demangle_with(int (*demangler)(const char *, int, demangle_callbackref, void *),
                           const char *symbol, int options) {
    struct demangled_name output = {g_string_new(NULL)};
    if (setjmp(output.too_long) != 0)
        return g_string_free(output.text, TRUE);
    bool is_whole = demangler(symbol, options, add_piece, &output);
    return g_string_free(output.text, !is_whole);
}

/* gfortran writes a module's procedure as __module_MOD_procedure. */
static char *demangle_fortran(const char *symbol) {
    const char *mark = g_str_has_prefix(symbol, "__") ? strstr(symbol + 2, "_MOD_") : NULL;
    if (!mark || strpbrk(symbol, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != mark + 1)
        return NULL;
    return g_strdup_printf("%.*s::%s", (int)(mark - symbol - 2), symbol + 2,
                           mark + strlen("_MOD_"));
}

static char *demangle(const char *symbol, enum symbol_language language) {
    if (language == LANGUAGE_ADA) {
        /* What it cannot read comes back in angle brackets. */
        g_autofree char *name = ada_demangle(symbol, OPTIONS);
        return name[0] == '<' ? NULL : STEAL(name);
    }
    if (symbol[0] != '_' || strlen(symbol) > MAX_SYMBOL_BYTES)
        return NULL;
    if (symbol[1] == 'D')
        return dlang_demangle(symbol, OPTIONS);
    /* Rust comes first, since its legacy symbols are valid C++ too. */
    char *name = demangle_with(rust_demangle_callback, symbol, OPTIONS);
    if (!name)
        name = demangle_with(cplus_demangle_v3_callback, symbol, OPTIONS | DMGL_NO_RECURSE_LIMIT);
    return name ? name : demangle_fortran(symbol);
}

char *symbol_name_new(const char *symbol, enum symbol_language language) {
    if (language == LANGUAGE_GO && !symbol_is_mangled(symbol))
        return symbol_name_shorten(g_strdup(symbol));
    g_autofree char *plain = g_strndup(symbol, strcspn(symbol, "@"));
    remove_clone_suffixes(plain);
    char *name = demangle(plain, language);
    return symbol_name_shorten(name ? name : STEAL(plain));
}

bool symbol_is_mangled(const char *symbol) {
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R' ||
                                (symbol[1] == 'D' && g_ascii_isdigit(symbol[2])));
}

char *symbol_name_shorten(char *name) {
    enum { KEPT_BYTES = ELF_MAX_TEXT_BYTES / 2 - 32 };
    size_t length = strlen(name);
    if (length <= ELF_MAX_TEXT_BYTES)
        return name;
    char *shorter =
        g_strdup_printf("%.*s...%016" PRIx64 "...%s", KEPT_BYTES, name,
                        (uint64_t)XXH3_64bits(name, length), name + length - KEPT_BYTES);
    g_free(name);
    return shorter;
}
