/* process_names.h: a process's sites and tracks, read when first needed, and which of them a filter
 * picks. It implements that part of catalog.h. */
#pragma once

#include "store/read/catalog.h"

bool pattern_is_number(const char *pattern, int64_t number);
/* Whether @pattern equals @name or, unless @exact is set, matches it as a glob. */
bool pattern_matches(const char *pattern, const char *name, bool exact);
/* The name without a function's class and namespaces: "run" for "Physics::run". */
const char *site_short_name(const struct site *site);
/* pattern_matches() on the site's name, or else on its short name. */
bool pattern_matches_site(const char *pattern, const struct site *site, bool exact);
/* What --search and the viewer's search find: a name that contains @text, or matches it as a glob.
 * Case does not matter. */
bool site_matches_search(const char *text, const struct site *site);

/* Whether the site is an address, which the daemon may yet give a name. */
bool site_is_nameless(const struct site *site);

/* Whether the track has ended, and the catalog has all of its events. */
bool process_names_has_track_ended(const struct process *process, uint32_t track);
/* How often the daemon folded a name of the process, because its quota of names was reached. */
int64_t process_names_count_folded(struct database *database, int64_t process);

/* Whether @matches is true of any of the process's sites. It is given only their name, function and
 * category. */
bool process_names_any_site(struct database *database, int64_t process,
                            bool (*matches)(const char *pattern, const struct site *site),
                            const char *pattern);

/* Copies a column's text. The copy lasts as long as @process. */
const char *process_names_text(struct process *process, const struct rows *row, int column);
/* Loads new names, and reloads the tracks that were running at @time or had ended shortly
 * before. */
void process_names_refresh(struct process *process, int64_t time);
void process_names_clear(struct process *process);
