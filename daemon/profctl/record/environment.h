/* environment.h: the variables that a recorded command is given. */
#pragma once

#include "cli/command.h"
#include "proto/client_settings.h"

/* Returns profctl's environment, plus what record's flags ask for. The client silently ignores a
 * value that it cannot parse, so such a value is refused here. */
int environment_new(char ***out, struct command_line *line, struct error *err);
/* Fills in @settings as a client would, even if it fails for a bad value. */
int environment_parse(char **environment, struct client_settings *settings, struct error *err);
