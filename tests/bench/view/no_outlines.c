/* The linker puts these in place of the calls that start outlines, which gives a daemon to measure
 * their cost against. */
#include "trace/summary.h"

struct summary *__wrap_summary_new_outlined(void);
void __wrap_outlines_add(void);
void *__wrap_outline_job_new(void);

struct summary *__wrap_summary_new_outlined(void) {
    return summary_new();
}

void __wrap_outlines_add(void) {}

void *__wrap_outline_job_new(void) {
    return NULL;
}
