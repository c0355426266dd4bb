/* calibration.h: what a zone costs this process, measured by running the fast path on a ring that
 * nobody reads. It takes about 10 us. */
#pragma once

#include "client/core/process/process.h"

void calibration_run(struct process *process);
