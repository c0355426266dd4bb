/* thread_names.h: naming any thread by its id. The client names only the calling thread, so another
 * one takes its name when it next calls thread_names_collect(). */
#pragma once

#include <stdint.h>

/* @id is the kernel's, or the low half of a pthread_t, which many programs pass. */
void thread_names_give(uint32_t id, const char *name);
void thread_names_collect(void);
