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
/* A thread's state, as the letter that ps(1) shows; 'X' if it has ended, even as a zombie. */
char procfs_state(uint32_t tid);
/* The thread whose files describe the process: the main one, or another if that has exited, since
 * its files are then empty. Returns 0 if the process has ended. */
uint32_t procfs_live_thread(uint32_t pid);
/* The last number on the line that starts with @key and a colon, or @otherwise. */
int64_t procfs_number(const char *text, const char *key, int64_t otherwise);
