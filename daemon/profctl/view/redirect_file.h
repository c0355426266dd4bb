/* redirect_file.h: a private file that sends a browser on to an address. The browser is started
 * with the file's name, so the address and its token appear in no process's arguments. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

/* Sets *@path, for redirect_file_remove(). */
int redirect_file_new(char **path, const char *address, struct error *err);
/* Also frees @path, which may be NULL. */
void redirect_file_remove(char *path);
DEFINE_CLEANUP(char *, redirect_file_remove)
