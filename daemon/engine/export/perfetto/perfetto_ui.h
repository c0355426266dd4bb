/* perfetto_ui.h: handing one trace to the Perfetto UI, which fetches it from loopback. */
#pragma once

#include "export/export.h"

/* Starts a browser, waits for the UI's request, and has @write answer it through the job's output.
 */
int perfetto_ui_serve(struct export_job *job, int (*write)(struct export_job *, struct error *),
                      struct error *err);
