#include "common.h"

void require_root(void) {
    if (geteuid() != 0)
        cr_skip_test("only root can run a program as another user");
}

void require_namespaces(void) {
    if (run("unshare --mount --pid --net --time --fork true").status != 0)
        cr_skip_test("namespaces cannot be made here");
    if (harness_is_sanitized())
        cr_skip_test("sanitizers need the /proc of their own pid namespace, and to trace");
}

void require_tool(const char *name) {
    if (run("command -v %s", name).status != 0)
        cr_skip_test("%s is missing; ./dev oracles installs it", name);
}

void write_file(const char *path, const char *content) {
    g_autofree char *folder = g_path_get_dirname(path);
    g_mkdir_with_parents(folder, 0755);
    unlink(path);
    cr_assert(g_file_set_contents_full(path, content, -1, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}

void share_programs(const char *names) {
    run_ok("chmod 777 . && cp $BUILD/client/libprofclient.so.0 . && for name in %s; do"
           " cp \"$(command -v $name)\" .; done",
           names);
    setenv("LD_LIBRARY_PATH", run_ok("pwd"), 1);
}

pid_t start_idler(const char *command) {
    unlink("idle");
    pid_t pid = start("%s >idle", command);
    wait_until("test -s idle");
    return pid;
}

pid_t child_of(pid_t pid) {
    return (pid_t)number_from(text("pgrep -P %d", pid));
}
