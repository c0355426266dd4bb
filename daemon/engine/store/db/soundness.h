/* soundness.h: checking that a store's file is still the same store, and is intact. */
#pragma once

#include "store/db/database.h"

/* Where a store's id lies in its file. */
struct id_place {
    int64_t id, page_offset, page_bytes;
};

struct id_place soundness_find_id(struct database *database);
/* Reads @fd itself, since a connection would answer from its cache or from the WAL. */
bool soundness_file_has_id(int fd, const struct id_place *place);

/* These two read the whole store. The second leaves out the WAL, and takes no lock. */
bool soundness_check(struct database *database);
bool soundness_check_file(const char *path);

/* Call it inside a write transaction on a file that a copy has replaced. It makes the file's views
 * fail, so that they do not give stale answers. */
void soundness_withdraw_views(struct database *database);
