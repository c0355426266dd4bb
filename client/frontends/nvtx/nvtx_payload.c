/* NVTX's payload extension: the same ranges and marks, described by structs of the program's. */
#include "nvtx_schema.h"
#include "thread_names.h"

#include <stdatomic.h>

static struct annotation read_event(struct domain *domain, const struct nvtx_blob *blobs,
                                    size_t count, struct narrowed *buffer) {
    struct annotation annotation = {.domain = domain};
    thread_names_collect();
    if (profd_recording())
        schema_read_blobs(&annotation, blobs, count, buffer);
    return annotation;
}

#define DEFINE_CALL(type, verb, give)                                                              \
    static type verb(struct domain *domain, const struct nvtx_blob *blobs, size_t count) {         \
        struct narrowed buffer;                                                                    \
        struct annotation annotation = read_event(domain, blobs, count, &buffer);                  \
        give annotation_##verb(&annotation);                                                       \
    }
DEFINE_CALL(void, mark, (void))
DEFINE_CALL(int, push, return )
DEFINE_CALL(int, pop, return )
DEFINE_CALL(uint64_t, start, return )

static void end(struct domain *domain, uint64_t range, const struct nvtx_blob *blobs,
                size_t count) {
    struct narrowed buffer;
    struct annotation annotation = read_event(domain, blobs, count, &buffer);
    annotation_end(&annotation, range);
}

/* Python's package asks once, so the answer cannot depend on whether a daemon is there yet. */
static uint8_t domain_is_enabled(struct domain *domain) {
    (void)domain;
    return 1;
}

/* Deferred events carry the times of a clock that profd cannot relate to its own. */
static void warn_of_deferred_events(void) {
    static profd_site site = {.size = sizeof(site), .name = "deferred events"};
    static atomic_bool has_warned;
    if (profd_recording() && !atomic_exchange(&has_warned, true))
        profd_message(&site, PROFD_WARNING, 0, "NVTX's deferred events are not recorded",
                      PROFD_TO_NUL);
}

static void submit(struct domain *domain, const struct nvtx_blob *blobs, size_t count) {
    (void)domain, (void)blobs, (void)count;
    warn_of_deferred_events();
}

static void submit_batch(struct domain *domain, const void *batch) {
    (void)domain, (void)batch;
    warn_of_deferred_events();
}

static const nvtx_callback callbacks[] = {
    NVTX_SLOT(0, schema_register),
    NVTX_SLOT(1, schema_register_enum),
    NVTX_SLOT(2, mark),
    NVTX_SLOT(3, push),
    NVTX_SLOT(4, pop),
    NVTX_SLOT(5, start),
    NVTX_SLOT(6, end),
    NVTX_SLOT(7, domain_is_enabled),
    NVTX_SLOT(16, submit),
    NVTX_SLOT(17, submit_batch),
};

/* Called once for each extension that an executable or library uses. It always reports success,
 * because a failure would make nvtxDomainIsEnabled() false. NVTX itself disables the slots that are
 * left empty. */
PROFD_API int InitializeInjectionNvtxExtension(const struct nvtx_extension *extension);

int InitializeInjectionNvtxExtension(const struct nvtx_extension *extension) {
    if (!extension || extension->module != NVTX_EXTENSION_PAYLOAD || !extension->n_segments ||
        extension->layout_version < NVTX_PAYLOAD_OLDEST ||
        extension->layout_version > NVTX_PAYLOAD_NEWEST)
        return 1;
    const struct nvtx_segment *segment = extension->segments;
    for (size_t i = 0; i < sizeof(callbacks) / sizeof(callbacks[0]) && i < segment->n_slots; i++)
        if (callbacks[i])
            segment->slots[i] = callbacks[i];
    return 1;
}
