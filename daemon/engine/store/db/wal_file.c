#include "store/db/wal_file.h"

#include "base/cleanup.h"

#include <errno.h>
#include <string.h>

/* Offsets in the file's header, and in a frame's. All numbers there are big-endian. */
enum { HEADER_PAGE_BYTES = 8, HEADER_SALT = 16, HEADER_CHECKSUM = 24 };
enum { FRAME_PAGE = 0, FRAME_STORE_PAGES = 4, FRAME_SALT = 8, FRAME_CHECKSUM = 16 };
enum { MAGIC = 0x377f0682, SALT_BYTES = 8, MIN_PAGE_BYTES = 512, MAX_PAGE_BYTES = 65536 };

static uint32_t number_at(const uint8_t *bytes) {
    uint32_t number;
    memcpy(&number, bytes, sizeof(number));
    return GUINT32_FROM_BE(number);
}

static int64_t page_bytes(const struct wal_place *place) {
    return number_at(place->header + HEADER_PAGE_BYTES);
}

static int64_t frame_bytes(const struct wal_place *place) {
    return WAL_FRAME_HEADER_BYTES + page_bytes(place);
}

static bool read_frame(int fd, const struct wal_place *place, int64_t index, uint8_t *frame) {
    int64_t length = frame_bytes(place);
    return pread(fd, frame, (size_t)length, WAL_HEADER_BYTES + index * length) == length;
}

/* The magic number's lowest bit says whether the checksum reads its words as big-endian. */
static void add_to_checksum(struct wal_place *place, const uint8_t *bytes, int64_t length) {
    bool is_big_endian = number_at(place->header) & 1;
    uint32_t sum[2] = {place->checksum[0], place->checksum[1]};
    for (int64_t word = 0; word < length / 4; word++) {
        uint32_t number = number_at(bytes + 4 * word);
        sum[word & 1] += (is_big_endian ? number : GUINT32_SWAP_LE_BE(number)) + sum[~word & 1];
    }
    memcpy(place->checksum, sum, sizeof(sum));
}

static bool has_checksum(const struct wal_place *place, const uint8_t *stored) {
    return place->checksum[0] == number_at(stored) && place->checksum[1] == number_at(stored + 4);
}

struct wal_place wal_file_start(int fd) {
    struct wal_place place = {0};
    if (pread(fd, place.header, WAL_HEADER_BYTES, 0) != WAL_HEADER_BYTES)
        return (struct wal_place){0};
    add_to_checksum(&place, place.header, HEADER_CHECKSUM);
    bool is_valid = (number_at(place.header) & ~1U) == MAGIC &&
                    page_bytes(&place) >= MIN_PAGE_BYTES && page_bytes(&place) <= MAX_PAGE_BYTES &&
                    has_checksum(&place, place.header + HEADER_CHECKSUM);
    return is_valid ? place : (struct wal_place){0};
}

struct wal_place wal_file_end(int fd, struct wal_place from) {
    g_autofree uint8_t *frame = g_malloc((size_t)frame_bytes(&from));
    struct wal_place end = from;
    while (page_bytes(&from) && read_frame(fd, &from, from.frames++, frame)) {
        add_to_checksum(&from, frame, FRAME_SALT);
        add_to_checksum(&from, frame + WAL_FRAME_HEADER_BYTES, page_bytes(&from));
        if (memcmp(frame + FRAME_SALT, from.header + HEADER_SALT, SALT_BYTES) != 0 ||
            !number_at(frame + FRAME_PAGE) || !has_checksum(&from, frame + FRAME_CHECKSUM))
            break;
        /* Only a transaction's last frame has the size. */
        from.store_bytes = number_at(frame + FRAME_STORE_PAGES) * page_bytes(&from);
        if (from.store_bytes)
            end = from;
    }
    return end;
}

bool wal_file_still_has(int fd, const struct wal_place *place) {
    struct wal_place start = wal_file_start(fd);
    g_autofree uint8_t *frame = g_malloc((size_t)frame_bytes(place));
    return memcmp(start.header, place->header, WAL_HEADER_BYTES) == 0 &&
           (place->frames == 0 || (read_frame(fd, place, place->frames - 1, frame) &&
                                   has_checksum(place, frame + FRAME_CHECKSUM)));
}

int wal_file_apply(int fd, const struct wal_place *from, const struct wal_place *to, int store) {
    g_autofree uint8_t *frame = g_malloc((size_t)frame_bytes(to));
    for (int64_t index = from->frames; index < to->frames; index++) {
        if (!read_frame(fd, to, index, frame))
            return -EIO;
        int64_t offset = ((int64_t)number_at(frame + FRAME_PAGE) - 1) * page_bytes(to);
        if (offset >= to->store_bytes)
            continue;
        ssize_t written =
            pwrite(store, frame + WAL_FRAME_HEADER_BYTES, (size_t)page_bytes(to), offset);
        if (written != page_bytes(to))
            return written < 0 ? -errno : -ENOSPC;
    }
    return !to->store_bytes || ftruncate(store, to->store_bytes) == 0 ? 0 : -errno;
}
