/* Who can read the files that profctl writes, while it writes them and afterwards. */
#include "users.h"

#include <errno.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/xattr.h>

static void setup(void) {
    harness_setup();
    umask(022);
    run_ok("profctl record -o run.profd -- ten-rounds && cp \"$(command -v profctl)\" .");
}

TestSuite(files, .init = setup, .fini = harness_teardown);

#define EXPORT "./profctl export --db run.profd --format "

static const char *access_of(const char *path) {
    return run_ok("stat -c '%%a %%u:%%g' %s", path);
}

/* @kind is "access" or "default". It lets the stranger read, and the file's group not. */
static void share_with_stranger(const char *path, const char *kind) {
    struct {
        struct posix_acl_xattr_header header;
        struct posix_acl_xattr_entry entries[5];
    } acl = {{POSIX_ACL_XATTR_VERSION},
             {{ACL_USER_OBJ, ACL_READ | ACL_WRITE},
              {ACL_USER, ACL_READ, 61003},
              {ACL_GROUP_OBJ},
              {ACL_MASK, ACL_READ},
              {ACL_OTHER}}};
    if (setxattr(path, text("system.posix_acl_%s", kind), &acl, sizeof(acl), 0) == 0)
        return;
    cr_assert_eq(errno, ENOTSUP);
    cr_skip_test("this file system has no ACLs");
}

static bool can_read(const char *user, const char *path) {
    run_ok("test -e %s", path);
    return run("%s test -r %s", user, path).status == 0;
}

#define AS_GROUP_MEMBER "setpriv --reuid 61004 --regid 0 --clear-groups "

Test(files, a_file_keeps_its_mode_and_a_new_one_follows_the_umask) {
    run_ok(EXPORT "chrome -o trace.json");
    cr_assert_str_eq(run_ok("stat -c %%a trace.json"), "644");
    const char *commands[] = {EXPORT "chrome",
                              EXPORT "sqlite",
                              EXPORT "profd",
                              "profctl report --db run.profd",
                              "profctl import trace.json",
                              "f() { profctl record \"$@\" -- ten-rounds; }; f"};
    const char *modes[] = {"600", "664"};
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        for (size_t m = 0; m < G_N_ELEMENTS(modes); m++)
            cr_assert_str_eq(run_ok("rm -f out; install -m %s /dev/null out; %s -o out >&2 &&"
                                    " test -s out && stat -c %%a out*",
                                    modes[m], commands[i]),
                             modes[m], "after %s", commands[i]);
}

Test(files, the_draft_of_a_private_file_is_private_from_the_start) {
    if (harness_is_sanitized())
        cr_skip_test("LeakSanitizer does not run under strace");
    run_ok("install -m 600 /dev/null out && strace -o calls -e trace=openat " EXPORT
           "chrome -o out");
    cr_assert_str_eq(run_ok("grep '/out[.].*O_CREAT' calls | grep -o ', 0[0-9]*)'"), ", 0600)");
}

Test(files, a_file_keeps_its_owner_group_and_acl_and_takes_none_from_its_folder) {
    need_another_user();
    run_ok("install -m 640 -o 61002 -g 61005 /dev/null theirs && " EXPORT "chrome -o theirs");
    cr_assert_str_eq(access_of("theirs"), "640 61002:61005");
    run_ok("touch shared && mkdir folder && install -m 640 /dev/null folder/plain");
    share_with_stranger("shared", "access");
    share_with_stranger("folder", "default");
    run_ok("for file in shared folder/plain folder/new; do " EXPORT "chrome -o $file; done");
    cr_assert(can_read(AS_STRANGER, "shared"));
    cr_assert_not(can_read(AS_GROUP_MEMBER, "shared"));
    cr_assert_not(can_read(AS_STRANGER, "folder/plain"));
    cr_assert(can_read(AS_STRANGER, "folder/new"));
}

Test(files, a_group_that_cannot_be_kept_passes_its_access_to_no_other) {
    need_another_user();
    run_ok("chmod 777 . && install -m 640 -o 61002 -g 61005 /dev/null out && " AS_OWNER EXPORT
           "chrome -o out");
    cr_assert_str_eq(access_of("out"), "600 61002:61002");
}

Test(files, a_file_that_may_not_be_written_is_not_replaced) {
    need_another_user();
    struct outcome outcome =
        run("chmod 777 . && echo old >out && " AS_OWNER EXPORT "chrome -o out");
    cr_assert_eq(outcome.status, 2);
    assert_contains(outcome.err, "cannot write out: Permission denied");
    cr_assert_str_eq(run_ok("cat out*"), "old");
}

Test(files, symbolic_links_are_followed_and_kept) {
    run_ok("mkdir -p a/b && install -m 600 /dev/null a/old && ln -s a/old one && ln -s one two &&"
           " ln -s new a/dangling && ln -s a/b deep && ln -s loop loop");
    run_ok("for link in two a/dangling deep/../up; do " EXPORT "chrome -o $link; done");
    run_ok(
        "test -L two -a -L one -a -L a/dangling -a -s a/old && cmp a/old a/new && cmp a/old a/up");
    cr_assert_str_eq(run_ok("stat -c %%a a/old"), "600");
    assert_contains(run(EXPORT "chrome -o loop").err, "Too many levels of symbolic links");
    run_ok(EXPORT "chrome -o /dev/stdout >redirected && cmp redirected a/old");
    run_ok(EXPORT "chrome -o /dev/stdout | cmp - a/old");
    run_ok("exec 3>gone && rm gone && " EXPORT "chrome -o /dev/fd/3 && cmp /dev/fd/3 a/old");
}

Test(files, what_another_user_has_planted_in_a_public_folder_is_refused) {
    need_another_user();
    run_ok("mkdir -m 1777 public && echo old >victim && " AS_STRANGER
           "sh -ec 'cd public; touch file; chmod 666 file; ln -s ../victim link'");
    const char *names[] = {"file", "link"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        struct outcome outcome = run(EXPORT "chrome -o public/%s", names[i]);
        cr_assert_eq(outcome.status, 2);
        assert_contains(outcome.err, "it belongs to uid 61003");
    }
    cr_assert_str_eq(run_ok("cat victim public/file; ls public"), "old\nfile\nlink");
}
