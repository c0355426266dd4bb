/* sections.h: the body of the report. Its tables are the answers of profctl's questions, all asked
 * of one catalog, so they agree with each other while a program is still running. */
#pragma once

#include "report/flame.h"

/* Each section has an id and an <h2>, from which web/report/page.ts makes the menu. Warnings that
 * belong at the top of the page go to the job's report, and are not repeated. */
int sections_write(struct export_job *job, FILE *out, struct error *err);
