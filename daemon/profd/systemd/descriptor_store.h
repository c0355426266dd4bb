/* descriptor_store.h: gives systemd a copy of each arena's descriptor, so that a program that dies
 * while the daemon is down loses nothing. An arena is held from its hello until its last events are
 * committed.
 *
 * The daemon has one descriptor store, which does nothing until it is opened. The main thread fills
 * it before the collector starts, and from then on the collector's thread owns it. */
#pragma once

#include "collect/listener.h"

/* FileDescriptorStoreMax in the units. */
enum { DESCRIPTOR_STORE_CAPACITY = 4096 };

void descriptor_store_open(void);
/* systemd keeps the descriptors, for the next daemon. */
void descriptor_store_close(void);
/* Takes a descriptor that systemd has passed under @name, or returns false if it is none of ours.
 */
bool descriptor_store_adopt(int fd, const char *name);
/* Replays the hellos of the adopted arenas, in their original order. @on_hello returns whether the
 * arena is still needed. */
void descriptor_store_replay(bool (*on_hello)(void *data, struct hello_request *hello_request),
                             void *data);
/* The same for the connections that were adopted, one at a time. Returns -1 after the last. */
int descriptor_store_take_connection(uint32_t *ticket);

/* These three do nothing the second time. */
void descriptor_store_hold_arena(const struct hello_request *hello_request);
void descriptor_store_hold_module(uint64_t arena_id, uint32_t module, int fd);
void descriptor_store_release(uint64_t arena_id);
bool descriptor_store_holds(uint64_t arena_id);

/* Holds a connection whose hello has not arrived, which would otherwise be lost if the daemon died.
 * Returns a ticket, or 0 if it is not held. */
uint32_t descriptor_store_hold_connection(int socket);
void descriptor_store_release_connection(uint32_t ticket);
