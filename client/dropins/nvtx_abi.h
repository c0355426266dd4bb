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
