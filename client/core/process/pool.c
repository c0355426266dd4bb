#include "client/core/process/process.h"

static void *pool_object(const struct pool *pool, char *piece, uint32_t number) {
    return piece + number % (POOL_PIECE_BYTES / pool->object_bytes) * pool->object_bytes;
}

static void *_Atomic *pool_piece(struct pool *pool, uint32_t number) {
    return &pool->pieces[number / (POOL_PIECE_BYTES / pool->object_bytes)];
}

void *pool_at(struct pool *pool, uint32_t number) {
    char *piece = number < pool->capacity ? atomic_load(pool_piece(pool, number)) : NULL;
    return piece ? pool_object(pool, piece, number) : NULL;
}

void *pool_take(struct pool *pool) {
    for (uint64_t list = atomic_load(&pool->free); (uint32_t)list;) {
        struct pooled *object = pool_at(pool, (uint32_t)list - 1);
        if (atomic_compare_exchange_weak(&pool->free, &list,
                                         list_with(list, LOAD(&object->next_free))))
            return object;
    }
    for (uint32_t number = atomic_load(&pool->used); number < pool->capacity;) {
        char *piece = system_map_once(pool_piece(pool, number), POOL_PIECE_BYTES);
        if (!piece)
            break;
        if (atomic_compare_exchange_weak(&pool->used, &number, number + 1)) {
            struct pooled *object = pool_object(pool, piece, number);
            object->number = number;
            return object;
        }
    }
    return NULL;
}

void pool_give(struct pool *pool, struct pooled *object) {
    uint64_t list = atomic_load(&pool->free);
    do
        STORE(&object->next_free, (uint32_t)list);
    while (!atomic_compare_exchange_weak(&pool->free, &list, list_with(list, object->number + 1)));
}
