/* procfs.h: what /proc says of a process, which may have ended, or be hidden. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* A number under /proc/sys/kernel, or 0. */
int64_t procfs_setting(const char *name);
/* Of int; empty if it is unknown. */
GArray *procfs_threads(int pid);
/* A thread's file, or "". The caller frees it. @length may be NULL. */
char *procfs_read(uint32_t tid, const char *file, size_t *length);
/* The last number on the line that starts with @key and a colon, or @otherwise. */
int64_t procfs_number(const char *text, const char *key, int64_t otherwise);
