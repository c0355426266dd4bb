/* functions.h: the process's traced functions, by their sites' ids. Each has a slot in the table of
 * addresses, whose state says whether its calls are recorded. Any thread may use this. */
#pragma once

#include "client/core/connect/modules.h"
#include "profd/function.h"

/* NULL unless a library has set one. */
extern const profd_hook_editor *_Atomic functions_hook_editor;

/* These two return a slot whose state is up to date, or NULL if a table is full. */
struct address_slot *functions_find_address(struct process *process, uintptr_t address);
struct address_slot *functions_find(struct process *process, profd_function *function);

/* The slot of the function with that site. NULL for any other site, and for a picked function. */
struct address_slot *functions_droppable(struct process *process, uint32_t id);

/* What the rules made of a site at its latest use, be it a function's site or not. */
enum site_use { SITE_UNUSED, SITE_WAS_ON, SITE_WAS_OFF };

/* Returns the earlier value. */
enum site_use functions_note_use(struct process *process, uint32_t id, enum site_use use);

static inline void *_Atomic *function_state(profd_function *function) {
    return (void *_Atomic *)&function->state;
}
