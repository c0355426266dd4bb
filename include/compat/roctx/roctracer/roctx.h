/* profd's stand-in for the header of libroctx64. */
#pragma once

#include "../profd_roctx.h"

#ifndef ROCTX_VERSION_MAJOR
#define ROCTX_VERSION_MAJOR 4
#define ROCTX_VERSION_MINOR 1
#endif

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

uint32_t roctx_version_major(void);
uint32_t roctx_version_minor(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
