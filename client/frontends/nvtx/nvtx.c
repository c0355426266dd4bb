/* The tool that NVTX 3 loads from NVTX_INJECTION64_PATH. A domain's handle is its struct domain,
 * a registered string's is its interned text, and a range's id is its span. */
#include "annotation.h"
#include "intern.h"
#include "nvtx_schema.h"
#include "thread_names.h"
#include "wide_text.h"

#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static void read_message(struct annotation *annotation, int type, const void *message,
                         struct narrowed *buffer) {
    annotation->length = PROFD_TO_NUL;
    annotation->is_interned = type == NVTX_MESSAGE_REGISTERED;
    if (type == NVTX_MESSAGE_NARROW || type == NVTX_MESSAGE_REGISTERED)
        annotation->name = message;
    else if (type == NVTX_MESSAGE_WIDE)
        annotation->name = wide_text_narrow(buffer, message);
}

static void read_payload(struct annotation *annotation, const struct nvtx_event *event) {
    int type = event->payload_type;
    if (type == NVTX_PAYLOAD_U64 || type == NVTX_PAYLOAD_U32) {
        annotation->payload = PAYLOAD_UNSIGNED;
        annotation->as_unsigned =
            type == NVTX_PAYLOAD_U64 ? event->payload.u64 : event->payload.u32;
    } else if (type == NVTX_PAYLOAD_I64 || type == NVTX_PAYLOAD_I32) {
        annotation->payload = PAYLOAD_SIGNED;
        annotation->as_signed = type == NVTX_PAYLOAD_I64 ? event->payload.i64 : event->payload.i32;
    } else if (type == NVTX_PAYLOAD_DOUBLE || type == NVTX_PAYLOAD_FLOAT) {
        annotation->payload = type == NVTX_PAYLOAD_DOUBLE ? PAYLOAD_DOUBLE : PAYLOAD_FLOAT;
        annotation->as_real = type == NVTX_PAYLOAD_DOUBLE ? event->payload.f64 : event->payload.f32;
    }
}

/* Programs often leave the size at 0, so a struct is rejected only if its size is set and too
 * small. */
static bool is_readable(uint16_t size, size_t needed) {
    return size == 0 || size >= needed;
}

static struct annotation read_event(struct domain *domain, const struct nvtx_event *event,
                                    struct narrowed *buffer) {
    struct annotation annotation = {.domain = domain};
    thread_names_collect();
    if (event && is_readable(event->size, sizeof(*event))) {
        annotation.category = event->category;
        annotation.color = event->color_type == NVTX_COLOR_ARGB ? event->color : 0;
        read_message(&annotation, event->message_type, event->message, buffer);
        read_payload(&annotation, event);
        if (event->payload_type == NVTX_PAYLOAD_BLOBS && event->reserved > 0 && profd_recording())
            schema_read_blobs(&annotation, (const void *)(uintptr_t)event->payload.u64,
                              (size_t)event->reserved, buffer);
    }
    return annotation;
}

static void mark_in(struct domain *domain, const struct nvtx_event *event) {
    struct narrowed buffer;
    struct annotation annotation = read_event(domain, event, &buffer);
    annotation_mark(&annotation);
}

static uint64_t start_in(struct domain *domain, const struct nvtx_event *event) {
    struct narrowed buffer;
    struct annotation annotation = read_event(domain, event, &buffer);
    return annotation_start(&annotation);
}

static void end(uint64_t range) {
    thread_names_collect();
    profd_span_end(range);
}

static void end_in(struct domain *domain, uint64_t range) {
    (void)domain;
    end(range);
}

static int push_in(struct domain *domain, const struct nvtx_event *event) {
    struct narrowed buffer;
    struct annotation annotation = read_event(domain, event, &buffer);
    return annotation_push(&annotation);
}

static int pop_in(struct domain *domain) {
    int level = domain_pop(domain);
    thread_names_collect();
    return level;
}

static int pop(void) {
    return pop_in(NULL);
}

/* The Ex, A and W forms of a call in the default domain. */
#define DEFINE_FORMS(type, verb, give)                                                             \
    static type verb##_event(const struct nvtx_event *event) {                                     \
        give verb##_in(NULL, event);                                                               \
    }                                                                                              \
    static type verb##_narrow(const char *text) {                                                  \
        give verb##_event(                                                                         \
            &(struct nvtx_event){.message_type = NVTX_MESSAGE_NARROW, .message = text});           \
    }                                                                                              \
    static type verb##_wide(const wchar_t *text) {                                                 \
        give verb##_event(                                                                         \
            &(struct nvtx_event){.message_type = NVTX_MESSAGE_WIDE, .message = text});             \
    }
DEFINE_FORMS(void, mark, (void))
DEFINE_FORMS(uint64_t, start, return )
DEFINE_FORMS(int, push, return )

static void name_category_wide_in(struct domain *domain, uint32_t category, const wchar_t *name) {
    struct narrowed buffer;
    domain_name_category(domain, category, wide_text_narrow(&buffer, name));
}

static void name_category(uint32_t category, const char *name) {
    domain_name_category(NULL, category, name);
}

static void name_category_wide(uint32_t category, const wchar_t *name) {
    name_category_wide_in(NULL, category, name);
}

static void name_thread_wide(uint32_t id, const wchar_t *name) {
    struct narrowed buffer;
    thread_names_give(id, wide_text_narrow(&buffer, name));
}

/* Python registers a function's name again at each call, so equal strings must share a handle. */
static const char *register_string(struct domain *domain, const char *text) {
    (void)domain;
    return text ? intern_text(text, strlen(text)) : NULL;
}

static const char *register_wide(struct domain *domain, const wchar_t *text) {
    struct narrowed buffer;
    return register_string(domain, wide_text_narrow(&buffer, text));
}

static struct domain *domain_named_wide(const wchar_t *name) {
    struct narrowed buffer;
    return domain_named(wide_text_narrow(&buffer, name));
}

struct user_lock {
    profd_site *site;
};

static struct user_lock *lock_new(struct domain *domain,
                                  const struct nvtx_lock_attributes *attributes) {
    struct narrowed buffer;
    struct annotation annotation = {.domain = domain};
    if (attributes && is_readable(attributes->size, sizeof(*attributes)))
        read_message(&annotation, attributes->message_type, attributes->message, &buffer);
    struct user_lock *lock = malloc(sizeof(*lock));
    if (lock)
        lock->site = annotation_site(&annotation);
    return lock;
}

static void lock_free(struct user_lock *lock) {
    free(lock);
}

#define DEFINE_LOCK_STEP(name, step)                                                               \
    static void name(const struct user_lock *lock) {                                               \
        if (lock)                                                                                  \
            profd_lock(lock->site, NULL, 0, (uintptr_t)lock, step);                                \
    }
DEFINE_LOCK_STEP(lock_waiting, PROFD_LOCK_WAITING)
DEFINE_LOCK_STEP(lock_failed, PROFD_LOCK_FAILED)
DEFINE_LOCK_STEP(lock_acquired, PROFD_LOCK_ACQUIRED)
DEFINE_LOCK_STEP(lock_released, PROFD_LOCK_RELEASED)

static const nvtx_callback core_callbacks[] = {
    NVTX_SLOT(1, mark_event),
    NVTX_SLOT(2, mark_narrow),
    NVTX_SLOT(3, mark_wide),
    NVTX_SLOT(4, start_event),
    NVTX_SLOT(5, start_narrow),
    NVTX_SLOT(6, start_wide),
    NVTX_SLOT(7, end),
    NVTX_SLOT(8, push_event),
    NVTX_SLOT(9, push_narrow),
    NVTX_SLOT(10, push_wide),
    NVTX_SLOT(11, pop),
    NVTX_SLOT(12, name_category),
    NVTX_SLOT(13, name_category_wide),
    NVTX_SLOT(14, thread_names_give),
    NVTX_SLOT(15, name_thread_wide),
};

/* Destroying a domain does nothing, since another library may have made one of the same name. */
static const nvtx_callback domain_callbacks[] = {
    NVTX_SLOT(1, mark_in),
    NVTX_SLOT(2, start_in),
    NVTX_SLOT(3, end_in),
    NVTX_SLOT(4, push_in),
    NVTX_SLOT(5, pop_in),
    NVTX_SLOT(8, domain_name_category),
    NVTX_SLOT(9, name_category_wide_in),
    NVTX_SLOT(10, register_string),
    NVTX_SLOT(11, register_wide),
    NVTX_SLOT(12, domain_named),
    NVTX_SLOT(13, domain_named_wide),
};

static const nvtx_callback lock_callbacks[] = {
    NVTX_SLOT(1, lock_new),    NVTX_SLOT(2, lock_free),     NVTX_SLOT(3, lock_waiting),
    NVTX_SLOT(4, lock_failed), NVTX_SLOT(5, lock_acquired), NVTX_SLOT(6, lock_released),
};

static bool attach(const struct nvtx_callback_exports *exports, int module,
                   const nvtx_callback *callbacks, size_t count) {
    nvtx_callback **slots = NULL;
    unsigned last = 0;
    if (!exports->get_slots(module, &slots, &last) || !slots)
        return false;
    for (size_t i = 1; i < count && i <= last && slots[i]; i++)
        if (callbacks[i])
            *slots[i] = callbacks[i];
    return true;
}

/* Called once by each executable or library that uses NVTX. */
PROFD_API int InitializeInjectionNvtx2(const void *(*get_exports)(uint32_t));

int InitializeInjectionNvtx2(const void *(*get_exports)(uint32_t)) {
    const struct nvtx_callback_exports *exports =
        get_exports ? get_exports(NVTX_EXPORT_CALLBACKS) : NULL;
    if (!exports || exports->size < sizeof(*exports) ||
        !attach(exports, NVTX_MODULE_CORE, core_callbacks, COUNT(core_callbacks)))
        return 0;
    attach(exports, NVTX_MODULE_DOMAINS, domain_callbacks, COUNT(domain_callbacks));
    attach(exports, NVTX_MODULE_LOCKS, lock_callbacks, COUNT(lock_callbacks));
    return 1;
}
