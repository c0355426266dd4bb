/* fair_share.h: whose backlog the collector reads next. It shares time, not bytes, since a byte of
 * fibers or new names costs a hundred times what a byte of plain zones does. Users get equal time,
 * and so do each user's producers. Whoever has nothing waiting keeps no credit and no debt. */
#pragma once

#include "collect/producer.h"

enum { FAIR_SHARE_PICKS_PER_USER = 16 };

struct fair_share;

struct fair_share *fair_share_new(void);
void fair_share_free(struct fair_share *share);
/* Moves from @waiting to @round, front first, those that are not ahead: one at least. */
void fair_share_pick(struct fair_share *share, GPtrArray *waiting, GPtrArray *round);
/* Charges the producer's work_ns to it and to its user. For one that was just picked. */
void fair_share_charge(struct fair_share *share, struct producer *producer);
