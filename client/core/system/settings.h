/* settings.h: what the environment asks for, read once. */
#pragma once

#include "proto/client_settings.h"
#include "proto/folder.h"

struct daemon_folders {
    char chosen[FOLDER_BYTES]; /* empty unless PROFD_DIR names one */
    char users[FOLDER_BYTES];
};

extern struct client_settings settings;
extern struct daemon_folders daemon_folders;

void settings_read(void);
