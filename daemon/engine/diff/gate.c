#include "diff/gate.h"

#include "proto/quantity.h"

#include <errno.h>
#include <math.h>

static bool parse_rule(struct gate_rule *rule, const char *text) {
    g_autoptr(GRegex) form =
        g_regex_new("^(\\w+)\\s*>\\s*\\+?(\\d+\\.?\\d*|\\.\\d+)\\s*%$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, text, 0, &match))
        return false;
    g_autofree char *name = g_match_info_fetch(match, 1);
    g_autofree char *number = g_match_info_fetch(match, 2);
    *rule = (struct gate_rule){0, g_ascii_strtod(number, NULL)};
    while (rule->metric < METRICS && g_ascii_strcasecmp(metric_name(rule->metric), name) != 0)
        rule->metric++;
    return rule->metric < METRICS && isfinite(rule->percent);
}

static int add_rule(struct gate *gate, const char *text, struct error *err) {
    struct gate_rule rule;
    if (!parse_rule(&rule, text))
        return error_set(err, -EINVAL,
                         "--fail-if takes a rule such as 'p99>10%%', with one of: " METRIC_NAMES
                         "; not '%s'%s",
                         text, strchr(text, '>') ? "" : ". Quote it, or the shell takes the >");
    for (unsigned i = 0; i < gate->n_rules; i++)
        if (gate->rules[i].metric == rule.metric)
            return error_set(err, -EINVAL, "--fail-if has two rules for %s",
                             metric_name(rule.metric));
    gate->rules[gate->n_rules++] = rule;
    return 0;
}

static int set_least_change(struct gate *gate, const char *text, struct error *err) {
    bool has_rule_for_count = false, has_rule_for_time = false;
    for (unsigned i = 0; i < gate->n_rules; i++)
        *(gate->rules[i].metric == METRIC_COUNT ? &has_rule_for_count : &has_rule_for_time) = true;
    if (has_rule_for_count &&
        g_ascii_string_to_unsigned(text, 10, 0, INT64_MAX, &gate->least_calls, NULL))
        return 0;
    if (has_rule_for_time && quantity_parse_time(text, strlen(text), &gate->least_ns))
        return 0;
    if (gate->n_rules == 0)
        return error_set(err, -EINVAL, "--min-change needs --fail-if");
    return error_set(err, -EINVAL, "--min-change takes %s, not '%s'",
                     has_rule_for_time ? "a time with a unit, such as 50us"
                                       : "a number of calls for a rule on count",
                     text);
}

/* An empty list, as from an unset shell variable, is parsed as one bad item. It must not become a
 * gate without rules. */
static int parse_list(struct gate *gate, const char *list,
                      int (*parse)(struct gate *gate, const char *text, struct error *err),
                      struct error *err) {
    g_auto(GStrv) items = g_strsplit(list[0] ? list : " ", ",", -1);
    for (char **item = items; *item; item++)
        TRY(parse(gate, g_strstrip(*item), err));
    return 0;
}

int gate_parse(struct gate *gate, const char *rules, const char *least_changes, struct error *err) {
    *gate = (struct gate){0};
    if (rules)
        TRY(parse_list(gate, rules, add_rule, err));
    return least_changes ? parse_list(gate, least_changes, set_least_change, err) : 0;
}

double gate_limit(const struct gate *gate, const struct gate_rule *rule, double base) {
    return fmax(base * rule->percent / 100,
                (double)(rule->metric == METRIC_COUNT ? gate->least_calls : gate->least_ns));
}

enum gate_result gate_judge(const struct gate *gate, const struct gate_rule *rule,
                            const struct change *change, bool took_turns) {
    if (change->has_too_few)
        return GATE_UNKNOWN;
    double limit = gate_limit(gate, rule, change->base);
    if (change->rise > limit)
        return change->rise - change->noise > (took_turns ? limit / 2 : 0) ? GATE_FAIL
                                                                           : GATE_UNKNOWN;
    return change->highest <= 2 * limit ? GATE_PASS : GATE_UNKNOWN;
}

char *gate_text(const struct gate *gate) {
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < gate->n_rules; i++)
        g_string_append_printf(text, "%s%s>%g%%", i ? ", " : "", metric_name(gate->rules[i].metric),
                               gate->rules[i].percent);
    return g_string_free(text, FALSE);
}

const char *gate_result_name(enum gate_result result) {
    static const char *const names[] = {"pass", "cannot tell", "fail"};
    return names[result];
}
