/* Plots. Tracy configures a plot by name, apart from its values, whereas profd keeps the unit in
 * the site; so a configured plot's values go to a site that the configuration made. */
#include "sites.h"

#include <stdatomic.h>
#include <string.h>

enum { BUCKETS = 256 };

struct plot {
    struct plot *next;
    profd_site *_Atomic site;
};

static struct plot *_Atomic buckets[BUCKETS];
static atomic_bool any_configured;

static struct plot *_Atomic *bucket_of(const char *name) {
    return &buckets[(slice_hash(slice_of(name), 0) >> 40) % BUCKETS];
}

static struct plot *plot_find(const char *name) {
    struct plot *plot = atomic_load(bucket_of(name));
    while (plot && strcmp(atomic_load(&plot->site)->name, name) != 0)
        plot = plot->next;
    return plot;
}

void profd_tracy_plot_config(const profd_site *site, const char *name, int format, uint32_t color) {
    struct site_texts texts = site_texts_of(site);
    texts.name = slice_of(name);
    texts.unit = slice_of(format == TracyPlotFormatMemory       ? "bytes"
                          : format == TracyPlotFormatPercentage ? "%"
                          : format == TracyPlotFormatWatt       ? "W"
                                                                : NULL);
    texts.color = color;
    profd_site *configured = texts.name.length ? sites_find_texts(&texts) : NULL;
    if (!configured)
        return;
    struct plot *plot = plot_find(configured->name);
    if (plot) {
        atomic_store(&plot->site, configured);
    } else if ((plot = sites_allocate(sizeof(*plot)))) {
        struct plot *_Atomic *bucket = bucket_of(configured->name);
        atomic_store(&plot->site, configured);
        while (!atomic_compare_exchange_weak(bucket, &plot->next, plot))
            continue;
        atomic_store(&any_configured, true);
    }
}

static profd_site *configured_site(const profd_site *site, const char *name) {
    if (!atomic_load_explicit(&any_configured, memory_order_relaxed))
        return NULL;
    name = name || !site ? name : site->name;
    struct plot *plot = name ? plot_find(name) : NULL;
    return plot ? atomic_load(&plot->site) : NULL;
}

void profd_tracy_plot(profd_site *site, const char *name, size_t length, double value) {
    profd_site *configured = configured_site(site, name);
    profd_plot(configured ? configured : site, configured ? NULL : name, length, value);
}

void profd_tracy_plot_int(profd_site *site, const char *name, size_t length, int64_t value) {
    profd_site *configured = configured_site(site, name);
    profd_plot_int(configured ? configured : site, configured ? NULL : name, length, value);
}

void ___tracy_emit_plot(const char *name, double value) {
    profd_tracy_plot(NULL, name, PROFD_TO_NUL, value);
}

void ___tracy_emit_plot_float(const char *name, float value) {
    profd_tracy_plot(NULL, name, PROFD_TO_NUL, value);
}

void ___tracy_emit_plot_int(const char *name, int64_t value) {
    profd_tracy_plot_int(NULL, name, PROFD_TO_NUL, value);
}

void ___tracy_emit_plot_config(const char *name, int32_t format, int32_t step, int32_t fill,
                               uint32_t color) {
    (void)step, (void)fill;
    profd_tracy_plot_config(NULL, name, format, color);
}
