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
