/* sampler_start.h: how both profctl and the daemon start a sampler. */
#pragma once

#include "base/cleanup.h"
#include "base/debuginfod_environment.h"
#include "base/error.h"
#include "proto/patching.h"
#include "proto/sampler.h"

#include <errno.h>
#include <sys/socket.h>

/* Starts @program as a sampler that is no child of ours. Returns our end of its connection, or
 * -errno. */
static inline int sampling_start(const char *program, const struct sampling_settings *settings,
                                 struct error *err) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(err, -errno, "cannot start a sampler: %s", g_strerror(errno));
    CLEANUP(close) int ours = ends[0];
    g_autofree char *words =
        g_strdup_printf("profd " SAMPLER_FLAG " %d %d %d %d %d", settings->pid, settings->hz,
                        settings->stack_bytes, settings->switches, settings->from_exec);
    g_auto(GStrv) arguments = g_strsplit(words, " ", -1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, program);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_auto(GStrv) environment = debuginfod_environment();
    const char *returns = getenv(RETURN_STUBS_VARIABLE);
    if (returns)
        environment = g_environ_setenv(environment, RETURN_STUBS_VARIABLE, returns, TRUE);
    g_autoptr(GError) failure = NULL;
    bool started = g_spawn_async_with_fds("/", argv, environment,
                                          G_SPAWN_FILE_AND_ARGV_ZERO | G_SPAWN_STDOUT_TO_DEV_NULL |
                                              G_SPAWN_STDERR_TO_DEV_NULL,
                                          NULL, NULL, NULL, ends[1], -1, -1, &failure);
    close(ends[1]);
    return started ? steal_fd(&ours)
                   : error_set(err, -ENOEXEC, "cannot start a sampler: %s", failure->message);
}
