/* gate.h: parsing the rules of --fail-if, and applying them to one zone's change. */
#pragma once

#include "base/error.h"
#include "diff/noise.h"

/* From best to worst. */
enum gate_result { GATE_PASS, GATE_UNKNOWN, GATE_FAIL };

struct judgement {
    enum gate_result result;
    enum metric metric; /* the rule's, or METRIC_MIN where that decided */
    struct change change;
};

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
/* A zone fails if its rise is over the limit and beyond the noise. It passes if its rise is within
 * the limit, unless the noise could hide a rise of twice the limit. If neither holds and the
 * machine's speed varied, the fastest calls and the best repeats decide. The pair must have both
 * zones. */
struct judgement gate_judge(const struct gate *gate, const struct gate_rule *rule,
                            const struct zone_pair *pair);
/* "p99>10%, count>0%". The caller frees it. */
char *gate_text(const struct gate *gate);
const char *gate_result_name(enum gate_result result);
