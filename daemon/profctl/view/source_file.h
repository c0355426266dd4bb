/* source_file.h: reading the file that a site names. Any program may have recorded the site, and
 * anyone may have made the store, so the name may be that of a key, a device or a pipe. Only a
 * regular file that is source code, by its real name or its "#!" line, is read. */
#pragma once

#include "base/error.h"

/* A relative @name is looked for under the working folder, and then beside the store. Fails with
 * -ENOENT or -EACCES. The caller frees *@text. */
int source_file_read(char **text, const char *name, const char *store_path, struct error *err);
