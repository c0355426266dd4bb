/* sieve.h: which messages --severity and --grep let through. */
#pragma once

#include "query/question.h"

struct sieve {
    int least; /* severity */
    GRegex *regex;
};

int sieve_init(struct sieve *sieve, const struct question *question, struct error *err);
void sieve_clear(struct sieve *sieve);
/* Returns 1 or 0. A pattern can be too costly to try, which is an error and not a 0. */
int sieve_passes(const struct sieve *sieve, const struct event *message, struct error *err);
