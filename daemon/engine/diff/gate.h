/* gate.h: parsing the rules of --fail-if, and applying them to one zone's change. */
#pragma once

#include "base/error.h"
#include "diff/noise.h"

/* From best to worst. */
enum gate_result { GATE_PASS, GATE_UNKNOWN, GATE_FAIL };

/* A zeroed gate has no rules. */
struct gate {
    struct gate_rule {
        enum metric metric;
        double percent;
    } rules[METRICS];
    unsigned n_rules;
    uint64_t least_ns, least_calls; /* a smaller rise never fails */
};

/* Both texts are lists with commas, as typed, or NULL. */
int gate_parse(struct gate *gate, const char *rules, const char *least_changes, struct error *err);
/* The largest rise from @base that is within the rule. */
double gate_limit(const struct gate *gate, const struct gate_rule *rule, double base);
/* A zone fails if its rise is over the limit and beyond the noise. If the sides took turns, the
 * rise must also be over half the limit by more than the noise, since the next pair can always show
 * more. A zone passes if its rise is within the limit, unless the noise could hide a rise of twice
 * the limit. */
enum gate_result gate_judge(const struct gate *gate, const struct gate_rule *rule,
                            const struct change *change, bool took_turns);
/* "p99>10%, count>0%". The caller frees it. */
char *gate_text(const struct gate *gate);
const char *gate_result_name(enum gate_result result);
