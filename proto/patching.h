/* patching.h: what libprofd-patch.so, profctl and the sampler agree on. A traced function returns
 * to a stub, which stands for one real return address for as long as the process lives.
 *
 * The sampler cannot read the program's memory, so `profctl record` makes a sparse file and names
 * it in RETURN_STUBS_VARIABLE. The 8 bytes at the offset that equals a stub's address hold the real
 * address, or 0. This header is also read by the assembler. */
#pragma once

#define PATCH_LIBRARY "libprofd-patch.so"
/* The site of the library's messages that `profctl record` shows. */
#define PATCH_SUMMARY_SITE "profd patch"
/* If it is set, the library traces no function. */
#define PATCH_ALLOCATORS_ONLY_VARIABLE "PROFD_ALLOCATORS_ONLY"

#define RETURN_STUBS_VARIABLE "PROFD_RETURNS"
#define RETURN_STUBS_FILE_BYTES (1ULL << 57)

#define RETURN_STUB_BYTES 16
#define RETURN_STUBS 65536
/* Where in its stub a function returns to. */
#define RETURN_STUB_LANDING 4
/* On x86-64, from here on the stub has pushed the real address. */
#define RETURN_STUB_PUSHED 10
