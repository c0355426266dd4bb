/* debug_file.h: picks a module's separate debug file from the candidates. It parses ELF files. */
#pragma once

#include "symbols/module_file.h"

#include <libelf.h>

/* Returns a new descriptor, or -1. @elf is @file's content. A candidate must have the module's
 * build id or, if the module has none, the checksum in its .gnu_debuglink section. */
int debug_file_open(const struct module_file *file, Elf *elf);
