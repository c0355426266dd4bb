#include "diff/sign_test.h"

#include <glib.h>
#include <math.h>

/* The stake is divided among bets that each suit one chance of a win. The bold ones decide soon on
 * a quiet machine, and the cautious ones survive the losses on a busy one. The shares sum to 1. */
static const struct {
    double chance, share;
} bets[] = {{1, 0.4}, {0.9, 0.2}, {0.8, 0.15}, {0.7, 0.15}, {0.6, 0.1}};

static double growth(unsigned wins, unsigned losses) {
    double sum = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(bets); i++) {
        double lost = losses ? losses * log(2 * (1 - bets[i].chance)) : 0;
        sum += bets[i].share * exp(wins * log(2 * bets[i].chance) + lost);
    }
    return sum;
}

unsigned sign_test_rank(unsigned count, double risk) {
    unsigned low = 0, high = count;
    while (low < high) {
        unsigned losses = (low + high) / 2;
        if (growth(count - losses, losses) * risk >= 1)
            low = losses + 1;
        else
            high = losses;
    }
    return low;
}
