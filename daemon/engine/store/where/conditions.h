/* conditions.h: the conditions of --where, such as `route=/cart` or `rows>100`, and whether one
 * call's own attributes meet them. docs/requests.md has the rules. */
#pragma once

#include "base/flags.h"
#include "store/read/catalog.h"
#include "trace/zone_extras.h"

enum { CONDITIONS_MAX = 16, CONDITIONS_MAX_BYTES = 32 << 10 };

struct conditions;

/* @text has a condition on each line. On failure, @err says what was expected. */
int conditions_new(struct conditions **out, const char *text, struct error *err);
void conditions_free(struct conditions *conditions);
DEFINE_CLEANUP(struct conditions *, conditions_free)
/* Checks the text, and stores it as a const char *. */
flag_parser flag_parse_conditions;

/* A bit for each condition that the call meets. Those of which one is enough share a bit. */
uint32_t conditions_met_by(const struct conditions *conditions, struct process *process,
                           const struct zone_extras *extras);
/* The bits of them all. */
uint32_t conditions_all(const struct conditions *conditions);
/* The key of a condition, from 0; NULL after the last. */
const char *conditions_key(const struct conditions *conditions, unsigned index);

/* The call's attribute, or CELL_NONE. The keys "text" and "value" also stand for its text and its
 * value. A text lies in @extras or in @buffer. */
struct cell call_value_of(struct process *process, const struct zone_extras *extras,
                          const char *key, struct bytes *buffer);
/* As a condition would spell it, without quotes. The caller frees it. */
char *call_value_text(struct cell value);
