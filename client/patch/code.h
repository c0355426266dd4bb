/* code.h: mapping and changing machine code. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Writable memory from which a jump of @reach bytes gets to all of @start to @end, and back. */
void *code_map_near(uintptr_t start, uintptr_t end, size_t bytes, uintptr_t reach);
/* The code stays executable either way. Returns false if the system forbids it. */
bool code_set_writable(uintptr_t start, uintptr_t end, bool writable);
/* Replaces one instruction in a single write, so other threads may be running it. Returns false if
 * @expected is not there, if the instruction crosses 16 bytes, or if code cannot be written. */
bool code_replace(uintptr_t at, const void *expected, const void *bytes, size_t length);

struct code_edit {
    uintptr_t at;
    uint8_t byte;
};

/* Makes those that it can, each in a single write. Edits of one page should be next to each other.
 */
void code_edit_bytes(const struct code_edit *edits, size_t count);
