/* gap_rows.h: where a process lost events, missed a deadline, or had its events trimmed. */
#pragma once

#include "store/read/catalog.h"

enum gap_sort { GAP_LOSS, GAP_MISS, GAP_TRIMMED, GAP_SORTS };

struct gap_row {
    int64_t start, end;
    int64_t number; /* of lost events; or the miss's id */
    int detail;     /* a loss_kind; or 1 if retention has left no summary either */
};

/* Of struct gap_row, by their starts. Losses that overlap are one row. The caller frees the array.
 */
GArray *gap_rows_read(const struct process *process, enum gap_sort sort, int64_t since,
                      int64_t until);
bool gap_rows_exist(const struct process *process);
