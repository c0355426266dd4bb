/* Plots. Tracy configures a plot by name, separately from its values, whereas profd keeps the unit
 * in the site. So configuring a plot makes a site, and the plot's values then use that site. */
#include "sites.h"

#include "intern.h"

struct configured_plot {
    profd_site *_Atomic site;
};

static struct intern_table plots = {sizeof(struct configured_plot)};

void profd_tracy_plot_config(const profd_site *site, const char *name, int format, uint32_t color) {
    struct site_texts texts = site_texts_of(site);
    texts.name = slice_of(name);
    texts.unit = slice_of(format == TracyPlotFormatMemory       ? "bytes"
                          : format == TracyPlotFormatPercentage ? "%"
                          : format == TracyPlotFormatWatt       ? "W"
                                                                : NULL);
    texts.color = color;
    profd_site *configured = texts.name.length ? sites_find_texts(&texts) : NULL;
    struct intern_key key = {.text = name, .length = texts.name.length};
    struct configured_plot *plot = configured ? intern_add(&plots, &key) : NULL;
    if (plot)
        atomic_store(&plot->site, configured);
}

static profd_site *configured_site(const profd_site *site, const char *name) {
    name = name || !site ? name : site->name;
    if (!atomic_load_explicit(&plots.count, memory_order_relaxed) || !name)
        return NULL;
    struct configured_plot *plot =
        intern_find(&plots, &(struct intern_key){.text = name, .length = strlen(name)});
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
