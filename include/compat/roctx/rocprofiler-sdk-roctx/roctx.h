/* profd's stand-in for the header of librocprofiler-sdk-roctx. These calls return 0 on success. */
#pragma once

#include "../profd_roctx.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef uint64_t roctx_thread_id_t;
struct hsa_agent_s;
struct ihipStream_t;

/* A paused thread's new ranges and marks are not recorded. 0 stands for every thread. */
int roctxProfilerPause(roctx_thread_id_t thread);
int roctxProfilerResume(roctx_thread_id_t thread);
int roctxGetThreadId(roctx_thread_id_t *thread);
int roctxNameOsThread(const char *name);

/* profd records nothing of a GPU, so these do nothing. */
int roctxNameHsaAgent(const char *name, const struct hsa_agent_s *agent);
int roctxNameHipDevice(const char *name, int device);
int roctxNameHipStream(const char *name, const struct ihipStream_t *stream);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
