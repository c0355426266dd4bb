/* The direct back end for Celeritas. It records the same events as Celeritas's NVTX back end
 * would. */
#include "annotation.h"

#include <profd_celeritas.h>
#include <stdatomic.h>

static struct domain *own_domain(void) {
    static struct domain *_Atomic known;
    struct domain *domain = atomic_load(&known);
    if (!domain)
        atomic_store(&known, domain = domain_named("celeritas"));
    return domain;
}

void profd_celeritas_push(const char *name, size_t length, uint32_t color, int32_t payload,
                          uint32_t category) {
    annotation_push(&(struct annotation){.domain = own_domain(),
                                         .name = name,
                                         .length = length,
                                         .category = category,
                                         .color = color,
                                         .payload = PAYLOAD_SIGNED,
                                         .as_signed = payload});
}

void profd_celeritas_pop(void) {
    domain_pop(own_domain());
}
