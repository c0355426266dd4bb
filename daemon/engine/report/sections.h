/* sections.h: the body of the report. Its tables are the answers of profctl's questions, all asked
 * of one catalog, so they agree with each other while a program is still running. */
#pragma once

#include "report/flame.h"

/* Each section has an id and an <h2>, from which page.js makes the menu. The notes that are in the
 * job's report already are not repeated. */
int sections_write(const struct export_job *job, const struct flame *flame, FILE *out,
                   struct error *err);
