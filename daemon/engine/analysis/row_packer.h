/* row_packer.h: spreads intervals over rows, so that those on one row do not overlap. If they come
 * in order of their ends, it uses no more rows than were ever open at once. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A zeroed one is empty. */
struct row_packer {
    GTree *rows; /* by the end of the row's last interval */
};

void row_packer_clear(struct row_packer *packer);
/* Returns the place where the caller keeps a pointer for the row, which is NULL in a new row. */
void **row_packer_place(struct row_packer *packer, int64_t start, int64_t end);
