/* global_sites.h: zones are the same across processes and runs if their name, file and line are.
 * This numbers them from 1. */
#pragma once

#include "store/read/catalog.h"

struct global_sites;

struct global_sites *global_sites_new(void);
void global_sites_free(struct global_sites *places);
DEFINE_CLEANUP(struct global_sites *, global_sites_free)
/* The site's name and file are copied. Its other texts must outlive @places. */
uint32_t global_sites_number(struct global_sites *places, const struct site *site);
const struct site *global_sites_site(const struct global_sites *places, uint32_t number);
/* "file.c:12", or "" if the file is unknown. The caller frees it. */
char *place_label(const struct site *site);
