/* symbol_table.h: a module's function or variable symbols, by address. */
#pragma once

#include "symbols/symbol_name.h"

#include <elfutils/libdwfl.h>

struct symbol_table;

/* @module must outlive the table. @kind is STT_FUNC or STT_OBJECT. */
struct symbol_table *symbol_table_new(Dwfl_Module *module, int kind);
void symbol_table_free(struct symbol_table *table);
/* Returns NULL if no symbol has @address. The name lasts as long as the table. Of one function's
 * aliases it is the plainest; functions that were folded into one are listed, as "a | b". */
const char *symbol_table_name(struct symbol_table *table, uint64_t address,
                              enum symbol_language language);
/* How far @address, which must have a name, is into its symbol. */
uint64_t symbol_table_offset(const struct symbol_table *table, uint64_t address);
/* For a static function that shares its name with another function: the name of its source file,
 * which tells them apart even without debug information. Otherwise NULL. */
const char *symbol_table_file(struct symbol_table *table, uint64_t address);
