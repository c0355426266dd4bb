/* profd_spall.h: what libprofclient-spall exports to spall.h. Times are long double, which holds
 * both the old API's double and the current one's uint64_t exactly. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct profd_spall;

/* Returns NULL if the unit is not a positive number. The other calls accept NULL, and fail. */
struct profd_spall *profd_spall_open(const char *file_name, double tick_ns);
void profd_spall_close(struct profd_spall *profile);
bool profd_spall_begin(struct profd_spall *profile, uint32_t pid, uint32_t tid, const char *name,
                       long name_length, const char *args, long args_length, long double ticks);
bool profd_spall_end(struct profd_spall *profile, uint32_t pid, uint32_t tid, long double ticks);
bool profd_spall_name_thread(struct profd_spall *profile, uint32_t pid, uint32_t tid,
                             const char *name, long length);
bool profd_spall_name_process(struct profd_spall *profile, uint32_t pid, const char *name,
                              long length);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
