/* nvtx_abi.h: what NVTX 3 passes to a tool, declared here so that building needs none of its
 * headers. */
#pragma once

#include <assert.h>
#include <stddef.h>
#include <stdint.h>

enum { NVTX_EXPORT_CALLBACKS = 1 };
enum { NVTX_MODULE_CORE = 1, NVTX_MODULE_DOMAINS = 5, NVTX_MODULE_LOCKS = 6 };
enum { NVTX_COLOR_ARGB = 1 };
enum { NVTX_MESSAGE_NARROW = 1, NVTX_MESSAGE_WIDE, NVTX_MESSAGE_REGISTERED };
enum {
    NVTX_PAYLOAD_U64 = 1,
    NVTX_PAYLOAD_I64,
    NVTX_PAYLOAD_DOUBLE,
    NVTX_PAYLOAD_U32,
    NVTX_PAYLOAD_I32,
    NVTX_PAYLOAD_FLOAT
};

typedef void (*nvtx_callback)(void);
#define NVTX_SLOT(number, function) [number] = (nvtx_callback)(function)

struct nvtx_callback_exports {
    size_t size;
    /* Gives the addresses of a module's function pointers, which are numbered from 1. */
    int (*get_slots)(int module, nvtx_callback ***slots, unsigned *last);
};

struct nvtx_event {
    uint16_t version, size;
    uint32_t category;
    int32_t color_type;
    uint32_t color;
    int32_t payload_type, reserved;
    union {
        uint64_t u64;
        int64_t i64;
        double f64;
        uint32_t u32;
        int32_t i32;
        float f32;
    } payload;
    int32_t message_type;
    const void *message;
};
static_assert(sizeof(void *) != 8 || offsetof(struct nvtx_event, message) == 40, "NVTX's layout");

struct nvtx_lock_attributes {
    uint16_t version, size;
    int32_t message_type;
    const void *message;
};

/* The payload extension, whose events are structs of the program's that a schema describes. */

enum { NVTX_EXTENSION_PAYLOAD = 2 };
/* The versions with these layouts. A change of the upper byte is a change of layout. */
enum { NVTX_PAYLOAD_OLDEST = 0x0103, NVTX_PAYLOAD_NEWEST = 0x01ff };
/* As an event's payload_type: the payload points to as many nvtx_blobs as `reserved` says. */
#define NVTX_PAYLOAD_BLOBS ((int32_t)0xdfbd0009)

struct nvtx_extension {
    uint16_t version, size, module, layout_version;
    size_t n_segments;
    struct nvtx_segment {
        size_t id, n_slots;
        nvtx_callback *slots; /* numbered from 0 */
    } * segments;
};

struct nvtx_blob {
    uint64_t schema_id;
    size_t size; /* may be SIZE_MAX */
    const void *bytes;
};

enum nvtx_field_flags {
    NVTX_FIELD_POINTER = 1 << 1,
    NVTX_FIELD_FROM_BASE = 1 << 2,
    NVTX_FIELD_FROM_HERE = 1 << 3,
    NVTX_FIELD_ARRAY_MASK = 7 << 4,
    NVTX_FIELD_ARRAY_FIXED = 1 << 4,
    NVTX_FIELD_ARRAY_TO_ZERO = 2 << 4,
    NVTX_FIELD_ARRAY_COUNTED = 3 << 4,
    NVTX_FIELD_HIDDEN = 1 << 9,
    NVTX_FIELD_ROLE_MASK = 3 << 10,
    NVTX_FIELD_MESSAGE = 1 << 10,
};

enum nvtx_field_type {
    NVTX_TYPE_UINT64 = 18, /* up to here they are integers, signed and unsigned in turn */
    NVTX_TYPE_FLOAT,
    NVTX_TYPE_DOUBLE,
    NVTX_TYPE_SIZE = 22,
    NVTX_TYPE_ADDRESS,
    NVTX_TYPE_BYTE = 32,
    NVTX_TYPE_FLOAT32 = 43,
    NVTX_TYPE_FLOAT64,
    NVTX_TYPE_CATEGORY = 68,
    NVTX_TYPE_COLOR = 69,
    NVTX_TYPE_PID32 = 71,
    NVTX_TYPE_TID64 = 74,
    NVTX_TYPE_STRING = 75,
    NVTX_TYPE_UTF8,
    NVTX_TYPE_UTF16,
    NVTX_TYPE_UTF32,
    NVTX_TYPE_REGISTERED = 80,
};

struct nvtx_field {
    uint64_t flags, type;
    const char *name, *description;
    uint64_t detail; /* an array's length, or the number of the field that holds it */
    uint64_t offset; /* 0 for the next aligned place */
    const void *semantics, *reserved;
};

enum { NVTX_SCHEMA_STATIC = 1, NVTX_SCHEMA_DYNAMIC };
enum {
    NVTX_SCHEMA_HAS_SIZE = 1 << 6,
    NVTX_SCHEMA_HAS_PACKING = 1 << 7,
    NVTX_SCHEMA_HAS_ID = 1 << 8
};

struct nvtx_schema {
    uint64_t given;
    const char *name;
    uint64_t type, flags;
    const struct nvtx_field *fields;
    size_t n_fields, size, packing;
    uint64_t id;
};

enum { NVTX_ENUM_HAS_ID = 1 << 5 };

struct nvtx_enum {
    uint64_t given;
    const char *name;
    const void *values;
    size_t n_values, size;
    uint64_t id;
};
