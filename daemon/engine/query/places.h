/* places.h: zones are the same across processes and runs if their name, file and line are. This
 * numbers them from 1. */
#pragma once

#include "store/read/selection.h"

struct places;

struct places *places_new(void);
void places_free(struct places *places);
DEFINE_CLEANUP(struct places *, places_free)
/* The site's name and file are copied. Its other texts must outlive @places. */
uint32_t places_number(struct places *places, const struct site *site);
const struct site *places_site(const struct places *places, uint32_t number);
/* "file.c:12", or "" if the file is unknown. The caller frees it. */
char *place_label(const struct site *site);
