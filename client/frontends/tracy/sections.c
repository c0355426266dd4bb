/* Sections, as spans. A table maps an open section's 32-bit id to its 64-bit span. */
#include "sites.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>

enum { MAX_OPEN = 1024, MAX_CATEGORIES = 256, NAME_BYTES = 1024 };

static struct open_section {
    _Atomic uint32_t id; /* 0 while the slot is free */
    _Atomic profd_span span;
} sections[MAX_OPEN];

static const profd_site *_Atomic categories[MAX_CATEGORIES];

__attribute__((format(printf, 2, 0))) static void
format_name(char name[NAME_BYTES], const char *format, va_list arguments) {
    int saved_errno = errno;
    if (!format || vsnprintf(name, NAME_BYTES, format, arguments) < 0)
        name[0] = '\0';
    errno = saved_errno;
}

static uint32_t claim_id(void) {
    static _Atomic uint32_t last;
    for (int attempt = 0; attempt < MAX_OPEN; attempt++) {
        uint32_t id = atomic_fetch_add(&last, 1) + 1, unused = 0;
        if (id && atomic_compare_exchange_strong(&sections[id % MAX_OPEN].id, &unused, id))
            return id;
    }
    return 0;
}

uint32_t profd_tracy_section_enter(const profd_site *site, uint16_t category, const char *format,
                                   ...) {
    uint32_t id = profd_recording() ? claim_id() : 0;
    if (!id)
        return 0;
    char name[NAME_BYTES];
    va_list arguments;
    va_start(arguments, format);
    format_name(name, format, arguments);
    va_end(arguments);
    const profd_site *named = category < MAX_CATEGORIES ? atomic_load(&categories[category]) : NULL;
    struct site_texts texts = site_texts_of(site);
    texts.category = slice_of(named ? named->category : NULL);
    atomic_store(&sections[id % MAX_OPEN].span,
                 profd_span_begin(sites_find_texts(&texts), name, PROFD_TO_NUL));
    return id;
}

void profd_tracy_section_leave(uint32_t id) {
    struct open_section *section = &sections[id % MAX_OPEN];
    profd_span span = atomic_load(&section->span);
    if (id && atomic_compare_exchange_strong(&section->id, &id, 0))
        profd_span_end(span);
}

void profd_tracy_section_setup(uint16_t category, const char *format, ...) {
    char name[NAME_BYTES];
    va_list arguments;
    va_start(arguments, format);
    format_name(name, format, arguments);
    va_end(arguments);
    if (category < MAX_CATEGORIES)
        atomic_store(&categories[category],
                     sites_find_texts(&(struct site_texts){.category = slice_of(name)}));
}
