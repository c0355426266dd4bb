/* feeds.h: the samplers that are connected to the daemon. A sampler is a process with the rights of
 * whoever started it. Only the sampler talks to the kernel, and opens and reads a program's files.
 * Everything here runs on the collector's thread, except feeds_wait(). */
#pragma once

#include "sample/receive/feed.h"

struct feeds;

struct feeds *feeds_new(struct producer_table *producer_table);
/* Stores what has come, and stops the samplers. */
void feeds_close(struct feeds *feeds);
/* Once the loop has stopped. */
void feeds_free(struct feeds *feeds);

/* Takes @feed and @socket. With @awaits_verdict, the sampler's first packet is still to come. */
void feeds_add(struct feeds *feeds, struct feed *feed, int socket, bool awaits_verdict);
/* The feed that began with @pid, or with @anywhere one that has it now; or NULL. */
struct feed *feeds_find(struct feeds *feeds, int pid, bool anywhere);
void feeds_stop(struct feeds *feeds, struct feed *feed);
/* If the most recent failure was of a feed that began with @pid, returns its cause. Otherwise
 * returns NULL. */
const char *feeds_failure(const struct feeds *feeds, int pid);
/* Whether feeds_wait() has given up on a sampler that has not answered since. */
bool feeds_are_stalled(struct feeds *feeds);
bool feeds_are_idle(const struct feeds *feeds);
/* Call it when the store has been lost. It stops the samplers whose stack frames were in that
 * store. */
void feeds_forget_stored(struct feeds *feeds);

/* Closes the window of a sampled @process at the next pass. */
void feeds_close_window(struct feeds *feeds, int64_t process);
/* Commits what is due, or with @syncing all that has come. Returns whether it did. */
bool feeds_pass(struct feeds *feeds, bool syncing, bool followed);
/* Any other thread: waits until the samplers have sent all that happened before now. */
void feeds_wait(struct feeds *feeds);
