/* nvtx_schema.h: the layouts that a program registers for NVTX's structured payloads, and finding
 * an event's message, colour, category and attributes by them. Safe from any thread. */
#pragma once

#include "annotation.h"
#include "nvtx_abi.h"
#include "wide_text.h"

/* Both return the id that the program must use, or 0 on failure. */
uint64_t schema_register(struct domain *domain, const struct nvtx_schema *given);
uint64_t schema_register_enum(struct domain *domain, const struct nvtx_enum *given);
/* Changes only what the blobs have. The name may point into them, or into @buffer. */
void schema_read_blobs(struct annotation *annotation, const struct nvtx_blob *blobs, size_t count,
                       struct narrowed *buffer);
