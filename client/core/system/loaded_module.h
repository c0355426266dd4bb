/* loaded_module.h: telling a loaded module from another that is later loaded in its place. It takes
 * no lock and never calls malloc(). */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct build_id {
    const char *bytes;
    size_t length;
};

struct fingerprint {
    uint64_t hash;
    bool is_of_content; /* it is of the build id; a module without one has only its path */
};

struct build_id loaded_module_build_id(const struct dl_find_object *object);
struct fingerprint loaded_module_fingerprint(const struct dl_find_object *object);
/* Whether it was loaded with the program, and so is never unloaded. */
bool loaded_module_is_permanent(const struct dl_find_object *object);
