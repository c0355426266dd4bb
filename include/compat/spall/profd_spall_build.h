/* Part of spall.h: the calls that put a record of spall's file format in the caller's memory. They
 * record nothing. Each returns the bytes that it wrote, or 0 if there is no room. */
#pragma once

/* spall_build_header() has the same arguments in both forms. Define this as 1 for the old one. */
#ifndef PROFD_SPALL_FILE_VERSION
#define PROFD_SPALL_FILE_VERSION 3
#endif

SPALL_FN uint8_t spall_clip_(long length) {
    return (uint8_t)(length < 0 ? 0 : length > UINT8_MAX ? UINT8_MAX : length);
}

SPALL_FN size_t spall_pack_(void *out, size_t room, const void *head, size_t head_length,
                            const char *name, size_t name_length, const char *args,
                            size_t args_length) {
    if (!out || room < head_length + name_length + args_length)
        return 0;
    memcpy(out, head, head_length);
    if (name_length)
        memcpy((char *)out + head_length, name, name_length);
    if (args_length)
        memcpy((char *)out + head_length + name_length, args, args_length);
    return head_length + name_length + args_length;
}

SPALL_FN size_t spall_build_header(void *out, size_t room, double unit) {
    struct {
        uint64_t magic, version;
        double unit;
        uint64_t zero;
    } head = {0x0BADF00D, PROFD_SPALL_FILE_VERSION, unit, 0};
    return spall_pack_(out, room, &head, sizeof(head), "", 0, "", 0);
}

SPALL_FN size_t spall_build_begin_old_(void *out, size_t room, const char *name, long name_length,
                                       const char *args, long args_length, double when,
                                       uint32_t tid, uint32_t pid) {
    struct __attribute__((packed)) {
        uint8_t type, category;
        uint32_t pid, tid;
        double when;
        uint8_t name_length, args_length;
    } head = {SpallEventType_Begin,    0, pid, tid, when, spall_clip_(name_length),
              spall_clip_(args_length)};
    return spall_pack_(out, room, &head, sizeof(head), name, head.name_length, args,
                       head.args_length);
}

SPALL_FN size_t spall_build_begin_new_(void *out, size_t room, const char *name, long name_length,
                                       const char *args, long args_length, uint64_t when) {
    struct __attribute__((packed)) {
        uint8_t type;
        uint64_t when;
        uint8_t name_length, args_length;
    } head = {SpallEventType_Begin, when, spall_clip_(name_length), spall_clip_(args_length)};
    return spall_pack_(out, room, &head, sizeof(head), name, head.name_length, args,
                       head.args_length);
}

SPALL_FN size_t spall_build_end_old_(void *out, size_t room, double when, uint32_t tid,
                                     uint32_t pid) {
    struct __attribute__((packed)) {
        uint8_t type;
        uint32_t pid, tid;
        double when;
    } head = {SpallEventType_End, pid, tid, when};
    return spall_pack_(out, room, &head, sizeof(head), "", 0, "", 0);
}

SPALL_FN size_t spall_build_end_new_(void *out, size_t room, uint64_t when) {
    struct __attribute__((packed)) {
        uint8_t type;
        uint64_t when;
    } head = {SpallEventType_End, when};
    return spall_pack_(out, room, &head, sizeof(head), "", 0, "", 0);
}

SPALL_FN size_t spall_build_name(void *out, size_t room, const char *name, long length,
                                 SpallEventType type) {
    uint8_t head[2] = {(uint8_t)type, spall_clip_(length)};
    return spall_pack_(out, room, head, sizeof(head), name, head[1], "", 0);
}
