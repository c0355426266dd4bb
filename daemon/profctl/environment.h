/* environment.h: the variables that a recorded command is given. */
#pragma once

#include "command.h"

/* Ours, with what record's flags ask for. The client ignores a value that it cannot read, so this
 * is where such a value is refused. */
int environment_new(char ***out, struct command_line *line, struct error *err);
int environment_check(char **environment, struct error *err);
