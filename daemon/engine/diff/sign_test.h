/* sign_test.h: bounds on a median that stay valid however often they are looked at as values come
 * in, and whenever the looking stops. They depend only on the order of the values, so an outlier
 * counts no more than any other value.
 *
 * Imagine betting, for each value, that it lies above some level. If the median is not above the
 * level, the bet is at best fair. The chance that the stake ever grows 1/risk times is then at most
 * the risk (Ville's inequality). The lower bound is the highest level at which it has grown so. */
#pragma once

/* The median is at least the value of this rank from the least, which is 1, and at most the value
 * of this rank from the greatest. Each bound is ever wrong with a chance of at most @risk. Returns
 * 0 if @count values are too few to give a bound. */
unsigned sign_test_rank(unsigned count, double risk);
