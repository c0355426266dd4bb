/* debug_file.h: finds a module's separate debug files. It parses ELF files. Each function returns a
 * new descriptor, or -1. */
#pragma once

#include "symbols/module_file.h"

#include <elfutils/libdw.h>

/* Looks on this machine. @elf is @file's content. A candidate must have the module's build id or,
 * if the module has none, the checksum in its .gnu_debuglink section. */
int debug_file_open(const struct module_file *file, Elf *elf);
/* Asks debuginfod. */
int debug_file_fetch(Elf *elf);
/* The file in which dwz has put what @dwarf shares with other programs. @dwarf_path is where @dwarf
 * was read from. The path that @dwarf names is followed only within DEBUG_FOLDER, or within
 * @root_fd unless that is -1. */
int debug_file_open_shared(Dwarf *dwarf, const char *dwarf_path, int root_fd);
