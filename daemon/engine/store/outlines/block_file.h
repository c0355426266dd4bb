/* block_file.h: a temporary file of records, each found by a pool and an address. It takes a fixed
 * amount of memory, however many there are. */
#pragma once

#include "store/db/database.h"

/* database_free() deletes the file. Errors of the other functions are left for database_check(). */
int block_file_open(struct database **out, struct error *err);
void block_file_put(struct database *file, int64_t pool, uint64_t address, const void *record,
                    size_t size);
/* Removes the record, and copies it out. Returns false if there is none. */
bool block_file_take(struct database *file, int64_t pool, uint64_t address, void *record,
                     size_t size);
/* Returns false if the pool has no record. */
bool block_file_first(struct database *file, int64_t pool, uint64_t *address);
/* Returns the number of records that it removed. */
int64_t block_file_remove_pool(struct database *file, int64_t pool);
