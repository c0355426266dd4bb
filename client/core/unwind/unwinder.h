/* unwinder.h: walking the calling thread's stack by its unwind tables. The compiler's unwinder
 * takes locks, calls malloc() and aborts, none of which an event may do. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Stores up to @most return addresses, from the one into the caller's caller outwards, and returns
 * how many. The walk ends early at code that has no tables. */
size_t unwinder_walk(uintptr_t *addresses, size_t most);
