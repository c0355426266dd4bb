/* The public calls for attributes. */
#include "client/core/api/fast_attribute.h"
#include "client/core/api/submit.h"

/* Only the innermost zone or a span, with a key that is kept in its site, takes the fast path at
 * once. fast_retry() tries again with a key that is given by name. */
FAST void set_attribute(uint64_t handle, profd_site *site, const char *key, size_t key_length,
                        enum record_note type, uint64_t value, const char *text, size_t length) {
    if (!handle)
        return;
    struct ring *ring = LIKELY(site && !key) ? thread_enter_fast() : NULL;
    if (LIKELY(ring)) {
        bool is_written = attribute_fast(ring, handle, fast_state(ring, site, NULL, 0), type, value,
                                         text, length);
        thread_leave_fast(ring);
        if (LIKELY(is_written))
            return;
    }
    SUBMIT(.operation = REQUEST_ATTRIBUTE, .flags = type, .site = site, .name = key,
           .name_length = key_length, .a = value, .b = handle, .text = text, .text_length = length);
}

void profd_attr_int(uint64_t handle, profd_site *site, const char *key, size_t key_length,
                    int64_t value) {
    set_attribute(handle, site, key, key_length, RECORD_INTEGER, (uint64_t)value, NULL, 0);
}

void profd_attr_unsigned(uint64_t handle, profd_site *site, const char *key, size_t key_length,
                         uint64_t value) {
    set_attribute(handle, site, key, key_length, RECORD_UNSIGNED, value, NULL, 0);
}

void profd_attr_double(uint64_t handle, profd_site *site, const char *key, size_t key_length,
                       double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof(bits));
    set_attribute(handle, site, key, key_length, RECORD_DOUBLE, bits, NULL, 0);
}

void profd_attr_bool(uint64_t handle, profd_site *site, const char *key, size_t key_length,
                     int value) {
    set_attribute(handle, site, key, key_length, RECORD_BOOLEAN, value != 0, NULL, 0);
}

void profd_attr_string(uint64_t handle, profd_site *site, const char *key, size_t key_length,
                       const char *text, size_t length) {
    set_attribute(handle, site, key, key_length, RECORD_STRING, 0, text, length);
}
