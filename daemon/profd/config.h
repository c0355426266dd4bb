/* config.h: the configuration file, read whole: either every line is good, or nothing changes. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "store/retention/policy.h"

#include <limits.h>

struct config {
    char *path;
    bool has_file; /* else it holds the defaults */
    bool has_max_size;
    struct policy policy;
    GArray *watches;
    GStringChunk *texts;
};

/* With a NULL @path it reads the user's file, which need not exist. An error names its line. */
int config_new(struct config **out, const char *path, struct error *err);
void config_free(struct config *config);
DEFINE_CLEANUP(struct config *, config_free)
/* For a store that is a user's recording. Removes each cap, unless the file sets that cap and the
 * user named the file with --config (@is_named). */
void config_spare_recording(struct config *config, bool is_named);
/* "max_size 2.00 GiB, max_age none, 1 watch" */
char *config_describe(const struct policy *policy);

/* What `profctl status` says of the settings in force. A private daemon's is all zero. */
struct config_report {
    char path[PATH_MAX]; /* empty if there is no file */
    int64_t max_bytes, max_age_ns, n_watches;
    struct error reload_error; /* empty if the last reload worked */
};

/* Any thread may call these. @err is NULL after a reload that worked. */
void config_publish(const struct config *config);
void config_publish_reload_error(const struct error *err);
struct config_report config_published(void);
