/* options.h: what the user asked for, from the environment. Patterns have commas between them, and
 * '*' for any text. */
#pragma once

#include <stdbool.h>

enum choice { CHOICE_USUAL, CHOICE_SKIPPED, CHOICE_PICKED };

/* As getenv(), which the program may have replaced by one that is not yet ready. */
const char *options_find(char *const *environment, const char *name);
/* Copies the patterns, since a program may overwrite its environment. */
void options_read(void);
/* False if the library is loaded only to patch allocators. */
bool options_trace_functions(void);
bool options_name_library(const char *path);
/* A pick wins over a skip. */
enum choice options_choose_function(const char *symbol);

/* Whether PROFD_OFF matches it. */
bool options_switch_off(const char *symbol);

enum { FUNCTION_NAME_BYTES = 512 };
/* The symbol demangled, and without a clone's suffix. A long name is cut. */
void function_name(char name[FUNCTION_NAME_BYTES], const char *symbol, bool with_parameters);
