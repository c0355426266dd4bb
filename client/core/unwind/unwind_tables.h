/* unwind_tables.h: the unwind tables of the loaded modules. It takes no lock and never calls
 * malloc(). */
#pragma once

#include "client/core/unwind/eh_frame.h"

bool unwind_tables_find(uintptr_t address, struct eh_function *out);
