/* browser.h: showing a page in the user's browser. */
#pragma once

#include <stdbool.h>

/* @target is an address or a file, which other users can see among xdg-open's arguments. Returns
 * whether xdg-open could be started. */
bool browser_open(const char *target);
