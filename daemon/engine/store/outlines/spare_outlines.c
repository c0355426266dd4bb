#include "store/outlines/spare_outlines.h"

#include <errno.h>
#include <stdio.h>

struct spare {
    struct spare_key key;
    struct outline_head head;
    off_t offset;
};

struct spare_outlines {
    GMutex mutex;
    GHashTable *index; /* a set of struct spare */
    FILE *file;        /* NULL until it is needed */
    off_t length;
};

static guint hash_key(gconstpointer key) {
    return g_int64_hash(&((const struct spare_key *)key)->last_chunk);
}

static gboolean are_same_key(gconstpointer left, gconstpointer right) {
    return memcmp(left, right, sizeof(struct spare_key)) == 0;
}

struct spare_outlines *spare_outlines_new(void) {
    struct spare_outlines *spares = g_new0(struct spare_outlines, 1);
    g_mutex_init(&spares->mutex);
    spares->index = g_hash_table_new_full(hash_key, are_same_key, g_free, NULL);
    return spares;
}

void spare_outlines_free(struct spare_outlines *spares) {
    if (spares->file)
        fclose(spares->file);
    g_hash_table_unref(spares->index);
    g_mutex_clear(&spares->mutex);
    g_free(spares);
}

int spare_outlines_add(struct spare_outlines *spares, struct spare_key key,
                       const struct stored_outline *stored, struct error *err) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spares->mutex);
    const struct bytes *data = &stored->data;
    errno = ENOSPC; /* the cause of a short write */
    if ((!spares->file && !(spares->file = tmpfile())) ||
        (data->length && pwrite(fileno(spares->file), data->data, data->length, spares->length) !=
                             (ssize_t)data->length))
        return error_set(err, -errno, "cannot write a temporary file: %s", g_strerror(errno));
    struct spare spare = {key, stored->head, spares->length};
    g_hash_table_add(spares->index, g_memdup2(&spare, sizeof(spare)));
    spares->length += (off_t)data->length;
    return 0;
}

bool spare_outlines_find(struct spare_outlines *spares, struct spare_key key,
                         struct outline_head *head, struct bytes *data) {
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&spares->mutex);
    const struct spare *spare = g_hash_table_lookup(spares->index, &key);
    if (!spare)
        return false;
    *head = spare->head;
    if (!data)
        return true;
    size_t length = (size_t)head->bytes;
    uint8_t *room = bytes_reserve(data, length);
    data->length = length;
    return pread(fileno(spares->file), room, length, spare->offset) == head->bytes;
}
