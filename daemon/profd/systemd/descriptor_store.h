/* descriptor_store.h: a second hold on each arena, in systemd's descriptor store, so that a program
 * that dies while the daemon is down loses nothing. An arena is held from its hello until its last
 * events are committed. A process has one such store; it does nothing until it is opened. The main
 * thread fills it before the collector starts, and then the collector's thread owns it. */
#pragma once

#include "collect/listener.h"

/* FileDescriptorStoreMax in the units. */
enum { DESCRIPTOR_STORE_CAPACITY = 4096 };

void descriptor_store_open(void);
/* What is held stays so, for the next daemon. */
void descriptor_store_close(void);
/* Takes a descriptor that systemd has passed under @name, or returns false if it is none of ours.
 */
bool descriptor_store_adopt(int fd, const char *name);
/* Repeats the hellos of what was adopted, in their first order. @greet returns whether the arena is
 * still needed. */
void descriptor_store_replay(bool (*greet)(void *data, struct hello_request *hello_request),
                             void *data);
/* The same for the connections that were adopted, one at a time. Returns -1 after the last. */
int descriptor_store_take_connection(uint32_t *ticket);

/* These three do nothing the second time. */
void descriptor_store_hold_arena(const struct hello_request *hello_request);
void descriptor_store_hold_module(uint64_t arena_id, uint32_t module, int fd);
void descriptor_store_release(uint64_t arena_id);
bool descriptor_store_holds(uint64_t arena_id);

/* For a connection whose hello has not come, and would be lost with the daemon. The ticket is 0 if
 * it is not held. */
uint32_t descriptor_store_hold_connection(int socket);
void descriptor_store_release_connection(uint32_t ticket);
