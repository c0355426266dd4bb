#include "client/patch/options.h"

#include "proto/patching.h"
#include "proto/rules.h"

#include <unistd.h>

#if HAS_DEMANGLER
#include <libiberty/demangle.h>
#endif

static char libraries[ARENA_RULES_BYTES], picks[ARENA_RULES_BYTES], skips[ARENA_RULES_BYTES],
    switched_off[ARENA_RULES_BYTES];

const char *options_find(char *const *environment, const char *name) {
    size_t length = strlen(name);
    for (; environment && *environment; environment++)
        if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
            return *environment + length + 1;
    return NULL;
}

static void read_patterns(char patterns[ARENA_RULES_BYTES], const char *name) {
    const char *value = options_find(environ, name);
    if (value)
        memcpy(patterns, value, strnlen(value, ARENA_RULES_BYTES - 1));
}

static bool traces_functions = true;

bool options_trace_functions(void) {
    return traces_functions;
}

void options_read(void) {
    traces_functions = !options_find(environ, PATCH_ALLOCATORS_ONLY_VARIABLE);
    read_patterns(libraries, "PROFD_LIBRARIES");
    read_patterns(picks, "PROFD_PICK");
    read_patterns(skips, "PROFD_SKIP");
    read_patterns(switched_off, "PROFD_OFF");
}

static bool any_matches(const char *patterns, const char *text) {
    for (size_t length; *(patterns += strspn(patterns, ", ")); patterns += length) {
        length = strcspn(patterns, ",");
        if (rules_match(patterns, length, text, strlen(text)))
            return true;
    }
    return false;
}

bool options_name_library(const char *path) {
    return any_matches(libraries, path) || any_matches(libraries, basename(path));
}

static void append(const char *text, size_t length, void *name) {
    size_t used = strlen(name), room = FUNCTION_NAME_BYTES - 1 - used;
    *(char *)mempcpy((char *)name + used, text, length < room ? length : room) = '\0';
}

void function_name(char name[FUNCTION_NAME_BYTES], const char *symbol, bool with_parameters) {
    name[0] = '\0';
#if HAS_DEMANGLER
    /* This one does not call malloc(), which may be the program's own. */
    if (cplus_demangle_v3_callback(symbol, DMGL_ANSI | (with_parameters ? DMGL_PARAMS : 0), append,
                                   name))
        return;
    name[0] = '\0';
#endif
    (void)with_parameters;
    append(symbol, strcspn(symbol, ".@"), name);
}

enum choice options_choose_function(const char *symbol) {
    if (!picks[0] && !skips[0])
        return CHOICE_USUAL;
    char short_name[FUNCTION_NAME_BYTES], full_name[FUNCTION_NAME_BYTES];
    function_name(short_name, symbol, false);
    function_name(full_name, symbol, true);
    if (any_matches(picks, short_name) || any_matches(picks, full_name))
        return CHOICE_PICKED;
    return any_matches(skips, short_name) || any_matches(skips, full_name) ? CHOICE_SKIPPED
                                                                           : CHOICE_USUAL;
}

bool options_switch_off(const char *symbol) {
    if (!switched_off[0])
        return false;
    char name[FUNCTION_NAME_BYTES];
    function_name(name, symbol, true);
    return any_matches(switched_off, name);
}
