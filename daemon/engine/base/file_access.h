/* file_access.h: replacing a file without letting any new user read its content. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Follows the symbolic links at the end of @path to the file that is to be written, which need not
 * exist. The caller frees *@out. Fails if another user may have planted that file, or a link on
 * the way, in a folder such as /tmp. */
int file_access_resolve(char **out, const char *path, struct error *err);
/* Gives @fd, a file that this user owns, the owner, group, mode and ACL of the file @model. If this
 * user may not set that group, the file gets less access, never more. Returns 0 or -errno. */
int file_access_copy(int fd, const char *model);
