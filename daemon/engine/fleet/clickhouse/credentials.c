#include "fleet/clickhouse/credentials.h"

#include "base/map.h"

#include <errno.h>
#include <stdio.h>

enum { MAX_FILE_BYTES = 4096 };

DEFINE_CLEANUP(FILE *, fclose)

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}

/* @credentials points into @content afterwards. Spaces belong to a password; the line's end does
 * not. */
static int read_credentials(const char *path, char content[MAX_FILE_BYTES + 2],
                            struct http_credentials *credentials, struct error *err) {
    CLEANUP(fclose) FILE *file = fopen(path, "re");
    size_t length = file ? fread(content, 1, MAX_FILE_BYTES + 1, file) : 0;
    if (!file || ferror(file))
        return error_set(err, -EINVAL, "cannot read the file that " CREDENTIALS_FILE " names: %s",
                         g_strerror(errno));
    content[length] = '\0';
    char *line = content + (g_str_has_prefix(content, "\xef\xbb\xbf") ? 3 : 0);
    line += strspn(line, " \t\r\n");
    char *end = line + strcspn(line, "\r\n"), *colon = memchr(line, ':', (size_t)(end - line));
    if (length > MAX_FILE_BYTES || !colon || end + strspn(end, " \t\r\n") != content + length)
        return error_set(err, -EINVAL, "%s must hold one line, USER:PASSWORD, in UTF-8", path);
    *colon = *end = '\0';
    credentials->user = line;
    credentials->password = colon + 1;
    return 0;
}

static int keep_password_private(struct http_credentials *credentials, const GPtrArray *servers,
                                 struct error *err) {
    /* To a server, what follows a colon in the user's name is a password too. */
    bool has_password = (credentials->password && credentials->password[0]) ||
                        (credentials->user && strchr(credentials->user, ':'));
    if (!has_password)
        return 0;
    POINTERS_FOR_EACH(GUri, server, servers)
        TRY(http_keep_private(credentials, server, "the password", CREDENTIALS_ALLOW_HTTP, err));
    return 0;
}

int credentials_open(struct http **out, const GPtrArray *servers, struct error *err) {
    struct http_credentials credentials = {variable(CREDENTIALS_USER),
                                           variable(CREDENTIALS_PASSWORD),
                                           variable(CREDENTIALS_AUTHORITIES)};
    const char *path = variable(CREDENTIALS_FILE);
    if (path && (credentials.user || credentials.password))
        return error_set(err, -EINVAL,
                         "set either " CREDENTIALS_FILE ", or " CREDENTIALS_USER
                         " and " CREDENTIALS_PASSWORD);
    char content[MAX_FILE_BYTES + 2];
    if (path)
        TRY(read_credentials(path, content, &credentials, err));
    if (credentials.password && !credentials.user)
        credentials.user = "default";
    TRY(keep_password_private(&credentials, servers, err));
    return http_new(out, &credentials, err);
}
