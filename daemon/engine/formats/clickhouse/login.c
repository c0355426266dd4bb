#include "formats/clickhouse/login.h"

#include <errno.h>
#include <stdio.h>

enum { MAX_FILE_BYTES = 4096 };

DEFINE_CLEANUP(FILE *, fclose)

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

/* @login points into @content afterwards. Spaces belong to a password; the line's end does not. */
static int read_credentials(const char *path, char content[MAX_FILE_BYTES + 2],
                            struct http_login *login, struct error *err) {
    CLEANUP(fclose) FILE *file = fopen(path, "re");
    size_t length = file ? fread(content, 1, MAX_FILE_BYTES + 1, file) : 0;
    if (!file || ferror(file))
        return error_set(err, -EINVAL, "cannot read the file that " LOGIN_FILE " names: %s",
                         g_strerror(errno));
    content[length] = '\0';
    char *line = content + (g_str_has_prefix(content, "\xef\xbb\xbf") ? 3 : 0);
    line += strspn(line, " \t\r\n");
    char *end = line + strcspn(line, "\r\n"), *colon = memchr(line, ':', (size_t)(end - line));
    if (length > MAX_FILE_BYTES || !colon || end + strspn(end, " \t\r\n") != content + length)
        return error_set(err, -EINVAL, "%s must hold one line, USER:PASSWORD, in UTF-8", path);
    *colon = *end = '\0';
    login->user = line;
    login->password = colon + 1;
    return 0;
}

int login_open(struct http **out, struct error *err) {
    struct http_login login = {variable(LOGIN_USER), variable(LOGIN_PASSWORD),
                               variable(LOGIN_AUTHORITIES)};
    const char *path = variable(LOGIN_FILE);
    if (path && (login.user || login.password))
        return error_set(err, -EINVAL,
                         "set either " LOGIN_FILE ", or " LOGIN_USER " and " LOGIN_PASSWORD);
    char content[MAX_FILE_BYTES + 2];
    if (path)
        TRY(read_credentials(path, content, &login, err));
    if (login.password && !login.user)
        login.user = "default";
    return http_new(out, &login, err);
}
