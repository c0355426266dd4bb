/* folder.h: where the daemon's sockets are. The client includes this, so it allocates nothing. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define FOLDER_SYSTEM "/run/profd"
#define FOLDER_PRODUCERS "/record.sock"
#define FOLDER_VIEWERS "/view.sock"

enum {
    FOLDER_BYTES = sizeof(((struct sockaddr_un *)0)->sun_path),
    FOLDER_MAX_LENGTH = FOLDER_BYTES - sizeof(FOLDER_PRODUCERS),
};

static inline bool folder_address(struct sockaddr_un *address, const char *folder,
                                  const char *socket_name) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    if (strlen(folder) > FOLDER_MAX_LENGTH)
        return false;
    stpcpy(stpcpy(address->sun_path, folder), socket_name);
    return true;
}

static inline char *folder_append_number(char *end, unsigned number) {
    if (number >= 10)
        end = folder_append_number(end, number / 10);
    *end++ = (char)('0' + number % 10);
    *end = '\0';
    return end;
}

static inline void folder_of(char folder[FOLDER_BYTES], const char *runtime, uid_t uid) {
    if (runtime && runtime[0] == '/' && strlen(runtime) + strlen("/profd") <= FOLDER_MAX_LENGTH)
        stpcpy(stpcpy(folder, runtime), "/profd");
    else
        folder_append_number(stpcpy(folder, "/tmp/profd-"), uid);
}

static inline void folder_of_user(char folder[FOLDER_BYTES]) {
    folder_of(folder, secure_getenv("XDG_RUNTIME_DIR"), geteuid());
}

static inline bool folder_belongs_to(const struct stat *status, uid_t uid) {
    return S_ISDIR(status->st_mode) && status->st_uid == uid &&
           (status->st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/* Any user could create this user's folder in /tmp first, and would then receive this user's
 * events. So check who owns it. */
static inline bool folder_is_private(const char *folder) {
    struct stat status;
    return lstat(folder, &status) == 0 && folder_belongs_to(&status, geteuid());
}

/* The order in which programs and tools look for a daemon: in PROFD_DIR alone if that is set, else
 * in the user's folder and then in the system's. The caller fills in the first two members. */
struct folder_search {
    const char *chosen;   /* PROFD_DIR; NULL or "" if it is not set */
    const char *users;    /* from folder_of() */
    const char *folder;   /* the one to try now */
    bool must_be_private; /* @folder is to be skipped unless it belongs to the user */
};

/* Moves to the next folder. Returns false if none is left. */
static inline bool folder_search_next(struct folder_search *search) {
    bool is_chosen = search->chosen && search->chosen[0];
    if (search->folder && !search->must_be_private)
        return false;
    search->must_be_private = !is_chosen && !search->folder;
    search->folder = is_chosen                 ? search->chosen
                     : search->must_be_private ? search->users
                                               : FOLDER_SYSTEM;
    return true;
}

/* Whether this process may use the search's present folder. */
static inline bool folder_search_is_safe(const struct folder_search *search) {
    return !search->must_be_private || folder_is_private(search->folder);
}
