/* environment.h: the variables that a recorded command is given. */
#pragma once

#include "cli/command.h"
#include "proto/client_settings.h"

/* Ours, with what record's flags ask for. The client ignores a value that it cannot read, so this
 * is where such a value is refused. */
int environment_new(char ***out, struct command_line *line, struct error *err);
/* Fills in @settings as a client would, even if it fails for a bad value. */
int environment_parse(char **environment, struct client_settings *settings, struct error *err);
