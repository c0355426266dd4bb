/* debug_files.h: the daemon opens no path that a program names, so the program opens what may be a
 * module's separate debug file, with its own rights and in its own root, and sends the descriptors.
 * The daemon checks which of them, if any, belongs to the module. */
#pragma once

#include "client/core/process/process.h"

/* @module is an id in the names table. Returns false if the daemon could not be sent a file. */
bool debug_files_send(struct process *process, uint32_t module, int module_fd);
