/* fair_share.h: chooses whose backlog the collector reads next. It shares out time, not bytes,
 * since a byte of fibers or new names costs a hundred times as much as a byte of plain zones. Users
 * get equal time, and so do each user's producers. A user or producer with nothing waiting keeps no
 * credit and no debt. */
#pragma once

#include "collect/producer.h"

enum { FAIR_SHARE_PICKS_PER_USER = 16 };

struct fair_share;

struct fair_share *fair_share_new(void);
void fair_share_free(struct fair_share *share);
/* Moves producers from the front of @waiting to @round, skipping those that have had more than
 * their share. It moves at least one. */
void fair_share_pick(struct fair_share *share, GPtrArray *waiting, GPtrArray *round);
/* Charges the producer's work_ns to the producer and its user. Call it for a producer that was just
 * picked. */
void fair_share_charge(struct fair_share *share, struct producer *producer);
