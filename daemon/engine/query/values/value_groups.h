/* value_groups.h: calls grouped by their value of one attribute, for --by attr:KEY and --by text.
 *
 * Memory is bounded however many values there are. Past a limit, one pass weighs the values and
 * keeps the heaviest, and the next counts those exactly. */
#pragma once

#include "query/question.h"
#include "store/read/totals.h"

/* What makes a value heavy. */
enum value_weight { WEIGH_TOTAL, WEIGH_SELF, WEIGH_COUNT, WEIGH_LONGEST };

/* The attribute's key, or NULL if @by, which may be NULL, is about none. */
const char *value_groups_key(const char *by);

struct value_groups;

/* @limit is the most values to keep. */
struct value_groups *value_groups_new(struct catalog *catalog, const char *key,
                                      enum value_weight weight, unsigned limit);
void value_groups_free(struct value_groups *groups);
DEFINE_CLEANUP(struct value_groups *, value_groups_free)

/* Each of these is called once at most for @groups. It returns a struct summary for each of the
 * catalog's processes, with the numbers of values in place of tracks. The caller frees the array.
 *
 * The picked calls that have the attribute themselves. It reads only annotated calls. */
GPtrArray *value_groups_read_own(struct value_groups *groups);
/* The calls that @wants, by their own value or else that of the innermost call around them that has
 * one. @is_inside says whether a zone around the call is counted. */
typedef bool site_chooser(void *data, struct process *process, uint32_t site, bool is_inside);
GPtrArray *value_groups_read_inherited(struct value_groups *groups, site_chooser *wants,
                                       void *data);

/* A text lasts as long as @groups. */
struct cell value_groups_value(const struct value_groups *groups, uint32_t number);
/* How many picked calls value_groups_read_own() met with the attribute, by process and site. */
int64_t value_groups_count_own(const struct value_groups *groups, const struct process *process,
                               uint32_t site);
/* Notes the values that were left out, or else that no call has the key. */
void value_groups_note(const struct value_groups *groups, struct table *table);
