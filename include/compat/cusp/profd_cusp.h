/* profd_cusp.h: what libprofclient-cusp exports to cusp/detail/profiler.inl. It includes nothing,
 * because CUSP has by then defined noinline as a macro, which breaks system headers. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

void profd_cusp_enter(const char *name);
void profd_cusp_exit(void);
void profd_cusp_pause(void);
void profd_cusp_unpause(void);
void profd_cusp_reset(void);
void profd_cusp_detect(int count, const char *const *words);
void profd_cusp_dump(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
