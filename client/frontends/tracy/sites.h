/* sites.h: lasting profd sites for locations that come without one. Safe from any thread, and from
 * inside an allocator: nothing here locks or calls malloc, and nothing is ever freed. */
#pragma once

#include <tracy/TracyC.h>

#include <stdbool.h>

struct slice {
    const char *bytes;
    size_t length;
};

struct site_texts {
    struct slice name, function, file, category, unit;
    uint32_t line, color;
};

/* NULL gives an empty slice. */
struct slice slice_of(const char *text);
struct site_texts site_texts_of(const profd_site *site);
size_t site_texts_bytes(const struct site_texts *texts);
/* Builds a site, followed by its strings, in site_texts_bytes() of @memory. */
profd_site *site_texts_write(const struct site_texts *texts, void *memory);
profd_site site_of_location(const struct ___tracy_source_location_data *location);

/* These return NULL once their table is full. The first tells strings apart by their
 * addresses, as Tracy does; the second copies them. */
profd_site *sites_find_location(const struct ___tracy_source_location_data *location);
profd_site *sites_find_texts(const struct site_texts *texts);

/* For use in a function that the program calls. The stack starts at that call. */
#define CALLERS_STACK(depth) profd_stack_take(depth, __builtin_return_address(0))
