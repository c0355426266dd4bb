/* serving.h: exports that wait for a viewer. Each logs to the file "log". */
#pragma once

#include "readers.h"
#include "users.h"

#define VIEWER "/usr/bin/python3 $SOURCE/tests/system/export/tracy_viewer.py"

struct served {
    pid_t pid;
    const char *port;
};

static inline struct served serve_as(const char *user, const char *arguments) {
    run_ok(": >log");
    pid_t pid = start("PATH=\"$PWD:$PATH\" %sprofctl export --port 0 %s 2>log", user, arguments);
    wait_until("grep -q 'waiting for' log");
    return (struct served){pid, run_ok("sed -En 's/.*(, port |127.0.0.1:)([0-9]+).*/\\2/p' log")};
}

static inline struct served serve(const char *arguments) {
    return serve_as("", arguments);
}

/* Leaves what Tracy would have of run.profd in the file "seen", and returns what profctl said. */
static inline const char *view_in_tracy(int protocol, const char *arguments) {
    struct served served = serve(text("--db run.profd --format tracy %s", arguments));
    run_ok(VIEWER " 127.0.0.1 %s %d >seen", served.port, protocol);
    cr_assert_eq(finish(served.pid, 0), 0, "%s", read_file("log"));
    return read_file("log");
}

/* Those fields, as cut(1) numbers them, of the lines of that kind, with commas between. */
static inline const char *seen(const char *kind, const char *fields) {
    return run_ok("grep '^%s\t' seen | cut -f %s | tr '\t' ,", kind, fields);
}
