/* procfs.h: what /proc says of a process, which may have ended, or be hidden. A file that cannot be
 * read counts as empty. The caller frees what is returned. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct procfs_mapping {
    uint64_t start, end, offset, device, inode;
    bool is_executable;
    char *path; /* or a name such as "[vdso]", or "" */
};

/* A number under /proc/sys/kernel, or 0. */
int64_t procfs_setting(const char *name);
/* Of int. */
GArray *procfs_threads(int pid);
/* The thread whose files describe the process: the main one, or another if that has exited, since
 * its files are then empty. Returns 0 if the process has ended. */
uint32_t procfs_live_thread(uint32_t pid);
/* "" unless @tid is a thread of @pid. */
char *procfs_name(uint32_t pid, uint32_t tid);

char *procfs_path(uint32_t tid, const char *file);
/* @length may be NULL. */
char *procfs_read(uint32_t tid, const char *file, size_t *length);
/* The numbers, as uint64_t, on the line of @text that starts with @key and a colon. */
GArray *procfs_numbers(const char *text, const char *key, unsigned base);
/* The last decimal number on that line, such as the innermost pid, or @otherwise. */
int64_t procfs_number(const char *text, const char *key, int64_t otherwise);

/* The letter that ps(1) shows; 'X' if the thread has ended, even as a zombie. */
char procfs_state(uint32_t tid);
/* Of struct procfs_mapping, by address. */
GArray *procfs_mappings(uint32_t tid);
char **procfs_environment(uint32_t tid);
/* Whether secure_getenv() gives the process nothing, as in a set-uid program. */
bool procfs_is_secure(uint32_t tid);
int64_t procfs_resident_bytes(uint32_t tid);
uint64_t procfs_mapped_bytes(uint32_t tid);
uint64_t procfs_open_files(uint32_t tid);
/* The soft limit of that name in the file "limits"; UINT64_MAX for none. */
uint64_t procfs_limit(uint32_t tid, const char *name);
/* Whether the thread is in our namespace of a kind such as "ns/mnt". */
bool procfs_shares_namespace(uint32_t tid, const char *kind);
/* What our @uid is in the thread's user namespace. */
uint32_t procfs_inner_uid(uint32_t tid, uint32_t uid);
