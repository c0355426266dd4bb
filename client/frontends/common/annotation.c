#include "annotation.h"

#include "intern.h"
#include "range_stack.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* These bound the memory of a program that makes up a colour or a category for each range. */
enum { MAX_SITES = 65536, MAX_CATEGORIES = 4096 };
enum { LABEL_BYTES = 128, RGB_MASK = 0xffffff };

struct domain {
    const char *name;
    size_t stack_number;
};

struct category {
    const char *_Atomic label;
};

static void prepare_domain(void *value, const struct intern_key *key) {
    static _Atomic size_t n_domains;
    *(struct domain *)value = (struct domain){key->text, atomic_fetch_add(&n_domains, 1) + 1};
}

struct domain *domain_named(const char *name) {
    static struct intern_table domains = {sizeof(struct domain), prepare_domain};
    if (!name || !name[0])
        return NULL;
    return intern_add(&domains, &(struct intern_key){.text = name, .length = strlen(name)});
}

static const char *make_label(const struct domain *domain, const char *category) {
    char label[LABEL_BYTES + 1];
    snprintf(label, sizeof(label), "%s%s%s", domain ? domain->name : "", domain ? "/" : "",
             category);
    return intern_text(label, strlen(label));
}

static void prepare_category(void *value, const struct intern_key *key) {
    char number[24];
    snprintf(number, sizeof(number), "%" PRIu64, key->numbers[1]);
    atomic_init(&((struct category *)value)->label,
                make_label((const struct domain *)(uintptr_t)key->numbers[0], number));
}

static struct intern_table categories = {sizeof(struct category), prepare_category};

void domain_name_category(struct domain *domain, uint32_t category, const char *name) {
    struct intern_key key = {.numbers = {(uintptr_t)domain, category}};
    struct category *found = name ? intern_add(&categories, &key) : NULL;
    if (found)
        atomic_store(&found->label, make_label(domain, name));
}

static void *add_if_fewer(struct intern_table *table, const struct intern_key *key, size_t most) {
    return atomic_load_explicit(&table->count, memory_order_relaxed) < most
               ? intern_add(table, key)
               : intern_find(table, key);
}

static const char *label_of(const struct annotation *annotation) {
    struct intern_key key = {.numbers = {(uintptr_t)annotation->domain, annotation->category}};
    struct category *category =
        annotation->category ? add_if_fewer(&categories, &key, MAX_CATEGORIES) : NULL;
    if (category)
        return atomic_load(&category->label);
    return annotation->domain ? annotation->domain->name : NULL;
}

static void prepare_site(void *value, const struct intern_key *key) {
    *(profd_site *)value = (profd_site){.size = sizeof(profd_site),
                                        .name = (const char *)(uintptr_t)key->numbers[0],
                                        .category = (const char *)(uintptr_t)key->numbers[1],
                                        .color = (uint32_t)key->numbers[2]};
}

static struct intern_table sites = {sizeof(profd_site), prepare_site};
static const char unnamed[] = "(unnamed)";

struct annotation_place {
    profd_site *site;
    const char *name; /* NULL if the site has it */
    bool lacks_color;
};

static struct annotation_place place_of(const struct annotation *annotation,
                                        const char *site_name) {
    struct intern_key key = {.numbers = {(uintptr_t)site_name, (uintptr_t)label_of(annotation),
                                         annotation->color & RGB_MASK}};
    profd_site *site = add_if_fewer(&sites, &key, MAX_SITES);
    if (site)
        return (struct annotation_place){
            site, site_name == annotation->name ? NULL : annotation->name, false};
    bool has_color = key.numbers[2];
    key.numbers[0] = (uintptr_t)unnamed;
    key.numbers[2] = 0;
    return (struct annotation_place){intern_add(&sites, &key), annotation->name, has_color};
}

static struct annotation_place place_of_range(const struct annotation *annotation) {
    return place_of(annotation,
                    annotation->is_interned && annotation->name ? annotation->name : unnamed);
}

profd_site *annotation_site(const struct annotation *annotation) {
    const char *name = annotation->name;
    if (name)
        name = intern_text(name, strnlen(name, annotation->length));
    return place_of(annotation, name ? name : unnamed).site;
}

static bool payload_fits_value(const struct annotation *annotation) {
    return annotation->payload == PAYLOAD_SIGNED ||
           (annotation->payload == PAYLOAD_UNSIGNED && annotation->as_unsigned <= INT64_MAX);
}

/* Uses the fewest digits that read back as the same number, starting from 6 for a float and 15 for
 * a double. */
static void format_real(char *text, size_t size, double real, bool is_float) {
    int saved_errno = errno;
    for (int digits = is_float ? 6 : 15; digits <= 17; digits++) {
        snprintf(text, size, "%.*g", digits, real);
        if ((is_float ? strtof(text, NULL) : strtod(text, NULL)) == real)
            break;
    }
    errno = saved_errno;
}

double annotation_widen(float real) {
    int saved_errno = errno;
    char text[32];
    format_real(text, sizeof(text), real, true);
    double wide = strtod(text, NULL);
    errno = saved_errno;
    return wide;
}

static void set_attributes(const struct annotation *annotation, uint64_t handle) {
    if (!handle)
        return;
    if (annotation->payload == PAYLOAD_SIGNED)
        PROFD_ATTR(handle, "payload", annotation->as_signed);
    else if (annotation->payload == PAYLOAD_UNSIGNED)
        PROFD_ATTR(handle, "payload", annotation->as_unsigned);
    else if (annotation->payload != PAYLOAD_NONE)
        PROFD_ATTR(handle, "payload",
                   annotation->payload == PAYLOAD_FLOAT
                       ? annotation_widen((float)annotation->as_real)
                       : annotation->as_real);
    if (annotation->set_fields)
        annotation->set_fields(annotation, handle);
}

static void attach_payload(profd_zone zone, const struct annotation *annotation) {
    if (payload_fits_value(annotation)) {
        profd_zone_value(zone, annotation->as_signed);
        return;
    }
    char text[32];
    if (annotation->payload == PAYLOAD_UNSIGNED)
        snprintf(text, sizeof(text), "%" PRIu64, annotation->as_unsigned);
    else
        format_real(text, sizeof(text), annotation->as_real, annotation->payload == PAYLOAD_FLOAT);
    profd_zone_text(zone, text, PROFD_TO_NUL);
}

/* A mark has no attributes, so its payload becomes a point on a plot. So does a span's. */
static void plot_payload(const struct annotation *annotation) {
    if (annotation->payload == PAYLOAD_NONE)
        return;
    struct annotation_place place = place_of_range(annotation);
    if (payload_fits_value(annotation))
        profd_plot_int(place.site, place.name, annotation->length, annotation->as_signed);
    else
        profd_plot(place.site, place.name, annotation->length,
                   annotation->payload == PAYLOAD_UNSIGNED ? (double)annotation->as_unsigned
                                                           : annotation->as_real);
}

static profd_zone begin_zone(const struct annotation *annotation) {
    /* The client stores a run-time name once for each site. A site for each colour would multiply
     * the names, so the colour is set on the zone instead. */
    struct annotation for_site = *annotation;
    for_site.color = annotation->is_interned ? annotation->color : 0;
    struct annotation_place place = place_of_range(&for_site);
    profd_zone zone = place.name
                          ? profd_zone_begin_named(place.site, place.name, annotation->length)
                          : profd_zone_begin(place.site);
    if (place.lacks_color || (annotation->color & RGB_MASK) != (for_site.color & RGB_MASK))
        profd_zone_color(zone, annotation->color & RGB_MASK);
    if (zone && annotation->payload != PAYLOAD_NONE)
        attach_payload(zone, annotation);
    set_attributes(annotation, zone);
    return zone;
}

static size_t stack_of(const struct domain *domain) {
    return domain ? domain->stack_number : 0;
}

int annotation_push(const struct annotation *annotation) {
    return thread_ranges_push(stack_of(annotation->domain),
                              profd_recording() ? begin_zone(annotation) : 0);
}

int domain_pop(const struct domain *domain) {
    return thread_ranges_pop(stack_of(domain));
}

int annotation_pop(const struct annotation *annotation) {
    profd_zone zone = thread_ranges_top(stack_of(annotation->domain));
    profd_zone_rename(zone, annotation->name, annotation->length);
    if (annotation->color & RGB_MASK)
        profd_zone_color(zone, annotation->color & RGB_MASK);
    set_attributes(annotation, zone);
    return domain_pop(annotation->domain);
}

profd_span annotation_start(const struct annotation *annotation) {
    if (!profd_recording())
        return 0;
    plot_payload(annotation);
    struct annotation_place place = place_of_range(annotation);
    profd_span span = profd_span_begin(place.site, place.name, annotation->length);
    set_attributes(annotation, span);
    return span;
}

void annotation_end(const struct annotation *annotation, profd_span span) {
    set_attributes(annotation, span);
    profd_span_end(span);
}

void annotation_mark(const struct annotation *annotation) {
    if (!profd_recording())
        return;
    profd_message(place_of(annotation, "mark").site, PROFD_INFO, annotation->color & RGB_MASK,
                  annotation->name ? annotation->name : unnamed,
                  annotation->name ? annotation->length : PROFD_TO_NUL);
    plot_payload(annotation);
}
