/* preload.h: for libraries that replace libc's functions. */
#pragma once

#define EXPORT __attribute__((visibility("default")))
/* The other models may allocate. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
