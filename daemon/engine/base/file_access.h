/* file_access.h: writing a file without showing its content to anybody new. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Follows the symbolic links at the end of @path to the file that is to be written, which need not
 * exist. The caller frees *@out. Fails if another user may have planted that file, or a link on
 * the way, in a folder such as /tmp. */
int file_access_resolve(char **out, const char *path, struct error *err);
/* Gives @fd, which is ours, the owner, group, mode and ACL of the file @model.
 * Where we may not give that group, it gets less access, never more. Returns 0 or -errno. */
int file_access_copy(int fd, const char *model);
/* Whether a new file beside @model, with the same mode, would be open to the same users. */
bool file_access_is_mode_alone(const char *model);
