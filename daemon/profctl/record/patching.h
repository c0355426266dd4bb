/* patching.h: record's part in tracing a plain build with libprofd-patch.so. */
#pragma once

#include "cli/command.h"
#include "cli/daemon_conn.h"

// clang-format off
#define FLAGS_OF_PATCHING                                                                          \
    {"library", 0, "GLOB", "with --functions: trace these libraries too; may be repeated", true},  \
    {"pick", 0, "GLOB", "with --functions: trace these, whatever they cost; may be repeated", true}, \
    {"skip", 0, "GLOB", "with --functions: leave these out, unless picked; may be repeated", true}
// clang-format on

/* Passes the flags on in the command's environment. */
int patching_parse(char ***environment, struct command_line *line, struct error *err);
/* Makes the file of proto/patching.h, which lasts as long as this process, and names it in this
 * process's environment. If that fails, sampled stacks end at the first traced function. */
void patching_share_returns(void);
/* Logs what the library said in @run about what it traced. */
int patching_sum_up(struct daemon_conn *conn, int64_t run, struct error *err);
