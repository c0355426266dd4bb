/* sampler_table.h: the samplers that are connected to the daemon. A sampler is a process with the
 * rights of whoever started it. Only the sampler talks to the kernel, and opens and reads a
 * program's files. Everything here runs on the collector's thread, except sampler_table_wait(). */
#pragma once

#include "sample/receive/sampler_conn.h"

struct sampler_table;

struct sampler_table *sampler_table_new(struct producer_table *producer_table);
/* Stores what has come, and stops the samplers. */
void sampler_table_close(struct sampler_table *sampler_table);
/* Once the loop has stopped. */
void sampler_table_free(struct sampler_table *sampler_table);

/* Takes @conn and @socket. With @awaits_status, the sampler's first packet is still to come. */
void sampler_table_add(struct sampler_table *sampler_table, struct sampler_conn *conn, int socket,
                       bool awaits_status);
/* The connection that began with @pid, or with @anywhere one that has it now; or NULL. */
struct sampler_conn *sampler_table_find(struct sampler_table *sampler_table, int pid,
                                        bool anywhere);
void sampler_table_stop(struct sampler_table *sampler_table, struct sampler_conn *conn);
/* If the most recent failure was of a connection that began with @pid, returns its cause. Otherwise
 * returns NULL. */
const char *sampler_table_failure(const struct sampler_table *sampler_table, int pid);
/* Whether sampler_table_wait() has given up on a sampler that has not answered since. */
bool sampler_table_are_stalled(struct sampler_table *sampler_table);
bool sampler_table_are_idle(const struct sampler_table *sampler_table);
/* Call it when the store has been lost. It stops the samplers whose stack frames were in that
 * store. */
void sampler_table_forget_stored(struct sampler_table *sampler_table);

/* Closes the window of a sampled @process at the next pass. */
void sampler_table_close_window(struct sampler_table *sampler_table, int64_t process);
/* Commits what is due, or with @syncing all that has come. Returns whether it did. */
bool sampler_table_pass(struct sampler_table *sampler_table, bool syncing, bool followed);
/* Any other thread: waits until the samplers have sent all that happened before now. */
void sampler_table_wait(struct sampler_table *sampler_table);
