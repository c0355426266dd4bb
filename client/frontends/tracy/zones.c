/* Zones that are given a Tracy location in place of a profd site. */
#include "sites.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* An allocated location is a site's address. With this bit it is from malloc, for one use. */
enum { LOCATION_OWNED = 1 };

/* With a name, profd finds the site by its content and keeps no state in it. */
static profd_zone begin_once(profd_site *site) {
    const char *name = site->name ? site->name : site->function;
    return profd_zone_begin_named(site, name ? name : "", PROFD_TO_NUL);
}

profd_zone profd_tracy_begin(const struct ___tracy_source_location_data *location) {
    if (!location)
        return 0;
    profd_site *site = sites_find_location(location);
    if (site)
        return profd_zone_begin(site);
    profd_site passing = site_of_location(location);
    return begin_once(&passing);
}

uint64_t ___tracy_alloc_srcloc_name(uint32_t line, const char *file, size_t file_length,
                                    const char *function, size_t function_length, const char *name,
                                    size_t name_length, uint32_t color) {
    struct site_texts texts = {.name = {name, name_length},
                               .function = {function, function_length},
                               .file = {file, file_length},
                               .line = line,
                               .color = color};
    profd_site *site = sites_find_texts(&texts);
    if (site)
        return (uintptr_t)site;
    int saved_errno = errno;
    void *memory = malloc(site_texts_bytes(&texts));
    errno = saved_errno;
    return memory ? (uintptr_t)site_texts_write(&texts, memory) | LOCATION_OWNED : 0;
}

uint64_t ___tracy_alloc_srcloc(uint32_t line, const char *file, size_t file_length,
                               const char *function, size_t function_length, uint32_t color) {
    return ___tracy_alloc_srcloc_name(line, file, file_length, function, function_length, NULL, 0,
                                      color);
}

static profd_zone spend_location(uint64_t location, bool active) {
    profd_site *site = (profd_site *)(uintptr_t)(location & ~(uint64_t)LOCATION_OWNED);
    if (!(location & LOCATION_OWNED))
        return site && active ? profd_zone_begin(site) : 0;
    profd_zone zone = active ? begin_once(site) : 0;
    free(site);
    return zone;
}

profd_zone profd_tracy_begin_allocated(uint64_t location) {
    return spend_location(location, true);
}

TracyCZoneCtx ___tracy_emit_zone_begin(const struct ___tracy_source_location_data *location,
                                       int32_t active) {
    return profd_tracy_context_(active ? profd_tracy_begin(location) : 0);
}

TracyCZoneCtx
___tracy_emit_zone_begin_callstack(const struct ___tracy_source_location_data *location,
                                   int32_t depth, int32_t active) {
    profd_zone zone = active ? profd_tracy_begin(location) : 0;
    profd_zone_with_stack(zone, zone ? CALLERS_STACK(depth) : 0);
    return profd_tracy_context_(zone);
}

TracyCZoneCtx ___tracy_emit_zone_begin_alloc(uint64_t location, int32_t active) {
    return profd_tracy_context_(spend_location(location, active));
}

TracyCZoneCtx ___tracy_emit_zone_begin_alloc_callstack(uint64_t location, int32_t depth,
                                                       int32_t active) {
    profd_zone zone = spend_location(location, active);
    profd_zone_with_stack(zone, zone ? CALLERS_STACK(depth) : 0);
    return profd_tracy_context_(zone);
}

void ___tracy_emit_zone_end(TracyCZoneCtx zone) {
    profd_zone_end(profd_tracy_zone_(zone));
}

void ___tracy_emit_zone_text(TracyCZoneCtx zone, const char *text, size_t length) {
    profd_zone_text(profd_tracy_zone_(zone), length ? text : "", length);
}

void ___tracy_emit_zone_name(TracyCZoneCtx zone, const char *text, size_t length) {
    if (length)
        profd_zone_rename(profd_tracy_zone_(zone), text, length);
}

void ___tracy_emit_zone_color(TracyCZoneCtx zone, uint32_t color) {
    profd_zone_color(profd_tracy_zone_(zone), color);
}

void ___tracy_emit_zone_value(TracyCZoneCtx zone, uint64_t value) {
    profd_zone_value(profd_tracy_zone_(zone), (int64_t)value);
}

void profd_tracy_zone_format(profd_zone zone, int is_name, const char *format, va_list arguments) {
    if (!zone || !format)
        return;
    /* One byte more than profd keeps, so that profd notices a text that is too long. */
    char text[8192 + 2];
    int saved_errno = errno, length = vsnprintf(text, sizeof(text), format, arguments);
    errno = saved_errno;
    if (length > 0)
        (is_name ? profd_zone_rename : profd_zone_text)(zone, text, PROFD_TO_NUL);
}

void ___tracy_emit_zone_text_fmt(TracyCZoneCtx zone, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    profd_tracy_zone_format(profd_tracy_zone_(zone), false, format, arguments);
    va_end(arguments);
}

void ___tracy_emit_zone_name_fmt(TracyCZoneCtx zone, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    profd_tracy_zone_format(profd_tracy_zone_(zone), true, format, arguments);
    va_end(arguments);
}

/* GPU events are not recorded, but one that carries an allocated location must still free it. */
#define GPU_CALL(call, type, action)                                                               \
    void ___tracy_emit_gpu_##call(struct ___tracy_gpu_##type##_data data) {                        \
        action;                                                                                    \
    }                                                                                              \
    void ___tracy_emit_gpu_##call##_serial(struct ___tracy_gpu_##type##_data data) {               \
        action;                                                                                    \
    }

GPU_CALL(zone_begin_alloc, zone_begin, spend_location(data.srcloc, false))
GPU_CALL(zone_begin_alloc_callstack, zone_begin_callstack, spend_location(data.srcloc, false))
GPU_CALL(zone_begin, zone_begin, (void)data)
GPU_CALL(zone_begin_callstack, zone_begin_callstack, (void)data)
GPU_CALL(zone_end, zone_end, (void)data)
GPU_CALL(time, time, (void)data)
GPU_CALL(new_context, new_context, (void)data)
GPU_CALL(context_name, context_name, (void)data)
GPU_CALL(calibration, calibration, (void)data)
GPU_CALL(time_sync, time_sync, (void)data)
