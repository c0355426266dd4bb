/* A comparison in rows and sentences. */
#include "diff/comparison.h"

#include "base/map.h"
#include "base/text.h"
#include "query/columns.h"

#include <math.h>
#include <stdio.h>

enum { UNJUDGED_NAMED = 3, NOTES_OF_A_SIDE = 3 };

enum verdict {
    SAME,
    SLOWER,
    FASTER,
    MORE_CALLS,
    FEWER_CALLS,
    TOO_FEW,
    TOO_FEW_SAMPLES,
    NOT_COUNTED,
    TOO_NOISY,
    AMBIGUOUS,
    ADDED,
    REMOVED
};
static const char *const verdict_names[] = {
    "same",        "slower",        "faster",          "more calls",
    "fewer calls", "too few calls", "too few samples", "not counted",
    "too noisy",   "ambiguous",     "added",           "removed",
};

/* When most zones are slower by this much, the title says so, whatever the cause. */
static const double NOTABLE_SLOWDOWN = 0.1;

static bool has_gate(const struct comparison *comparison) {
    return comparison->options->gate.n_rules > 0;
}

static bool is_sound(const struct comparison *comparison) {
    return comparison->is_exact && comparison->ended_alike;
}

static const char *noun(const struct comparison *comparison, int64_t count) {
    return comparison->sides[BASE]->is_of_samples ? text_plural(count, "function", "functions")
                                                  : text_plural(count, "zone", "zones");
}

static enum verdict verdict_of(const struct comparison *comparison,
                               const struct compared_zone *zone) {
    const struct change *change = &zone->change;
    const struct side_zone *const *zones = zone->pair.zones;
    if (zones[BASE] && zones[NEW] &&
        (!metric_is_known(zones[BASE], zone->metric) || !metric_is_known(zones[NEW], zone->metric)))
        return NOT_COUNTED;
    for (int side = 0; side < SIDES; side++)
        if (zones[side] && !noise_has_enough_samples(zones[side]))
            return TOO_FEW_SAMPLES;
    if (!zone->pair.zones[BASE] || !zone->pair.zones[NEW])
        return zone->pair.zones[NEW] ? ADDED : REMOVED;
    if (change->has_too_few)
        return TOO_FEW;
    bool is_gated = has_gate(comparison) && is_sound(comparison), rose = change->rise > 0;
    if (zone->match->mixes_functions && !change_is_real(change))
        return AMBIGUOUS;
    if (is_gated && zone->gate == GATE_UNKNOWN && !zone->match->mixes_functions)
        return TOO_NOISY;
    if (!change_is_real(change))
        return is_gated || change->is_small ? SAME : TOO_NOISY;
    if (zone->metric == METRIC_COUNT)
        return rose ? MORE_CALLS : FEWER_CALLS;
    return rose ? SLOWER : FASTER;
}

static struct short_text text_of_figure(double value, enum metric metric) {
    return isnan(value) ? (struct short_text){"-"}
                        : (metric == METRIC_COUNT ? text_count : text_duration)(llround(value));
}

static struct short_text text_of_percent(const char *sign, double percent) {
    struct short_text out;
    snprintf(out.text, sizeof(out.text), "%s%.*f%%", sign, fabs(percent) < 99.95, fabs(percent));
    return out;
}

/* Empty unless the change is larger than the noise, because readers would take any figure here for
 * a real change. */
static struct short_text text_of_change(const struct change *change) {
    if (!change_is_real(change) || change->base <= 0)
        return (struct short_text){""};
    return text_of_percent(change->rise > 0 ? "+" : "-", 100 * change->rise / change->base);
}

static struct short_text text_of_noise(struct cell percent) {
    if (percent.type == CELL_NULL)
        return (struct short_text){""};
    return percent.real > 999 ? (struct short_text){"over 999%"}
                              : text_of_percent("±", percent.real);
}

static struct short_text text_of_other_change(const struct compared_zone *zone,
                                              enum metric metric) {
    if (metric == zone->metric)
        return (struct short_text){""};
    struct change change = compared_zone_aside(zone, metric);
    return text_of_change(&change);
}

static struct cell cell_usual(const struct compared_zone *zone, int side, enum metric metric) {
    double value = noise_usual(zone->pair.sides[side], zone->pair.zones[side], metric);
    return isnan(value) ? CELL_NONE : CELL_INT(llround(value));
}

static struct cell cell_percent(const struct change *change, double amount) {
    return change->has_too_few || change->base <= 0 || isinf(amount)
               ? CELL_NONE
               : CELL_DOUBLE(round(1e4 * amount / change->base) / 100);
}

#define FIGURE_COLUMNS(key)                                                                        \
    {"base_" key}, {                                                                               \
        "new_" key                                                                                 \
    }
#define FIGURE_CELLS(zone, metric) cell_usual(zone, BASE, metric), cell_usual(zone, NEW, metric)

static void add_columns(const struct comparison *comparison, guint shown, struct table *table) {
    enum { EXTRA = STYLE_FOR_PEOPLE | STYLE_IF_ANY | STYLE_OPTIONAL };
    const struct compared_zone *zones = (const struct compared_zone *)comparison->zones->data;
    bool is_mixed = false;
    for (guint i = 1; i < shown; i++)
        is_mixed |= zones[i].metric != zones[0].metric;
    g_autofree char *metric = g_ascii_strup(shown ? metric_name(zones[0].metric) : "", -1);
    g_autofree char *base_title = g_strconcat("BASE ", metric, NULL);
    g_autofree char *new_title = g_strconcat("NEW ", metric, NULL);
    g_autofree char *label_title = g_ascii_strup(noun(comparison, 1), -1);
    TABLE_COLUMNS(table, {"label", label_title, .style = STYLE_FOR_PEOPLE}, {"name"}, {"function"},
                  SOURCE_COLUMNS, {"metric", is_mixed ? "OF" : NULL},
                  {"base", is_mixed ? "BASE" : base_title, .style = STYLE_FOR_PEOPLE},
                  {"new", is_mixed ? "NEW" : new_title, .style = STYLE_FOR_PEOPLE},
                  {"change", "CHANGE", .style = STYLE_FOR_PEOPLE | STYLE_IF_ANY},
                  {"noise", "NOISE", .style = STYLE_FOR_PEOPLE | STYLE_IF_ANY}, {"change_percent"},
                  {"noise_percent"}, {"verdict", "VERDICT"},
                  {"gate", has_gate(comparison) ? "GATE" : NULL},
                  {"calls_change", "CALLS", .style = EXTRA}, {"p50_change", "P50", .style = EXTRA},
                  {"p99_change", "P99", .style = EXTRA}, PLACE_COLUMNS, FIGURE_COLUMNS("count"),
                  FIGURE_COLUMNS("total_ns"), FIGURE_COLUMNS("self_ns"), FIGURE_COLUMNS("p50_ns"),
                  FIGURE_COLUMNS("p90_ns"), FIGURE_COLUMNS("p99_ns"));
}

static void add_row(const struct comparison *comparison, const struct compared_zone *zone,
                    struct table *table) {
    const struct change *change = &zone->change;
    const struct site *site = compared_site(zone);
    struct cell noise = cell_percent(change, change->noise);
    enum source source = SOURCE_TRACED;
    for (int side = 0; side < SIDES; side++)
        if (zone->pair.zones[side])
            source = MAX(source, zone->pair.zones[side]->source);
    TABLE_ROW(table, CELL_STRING(zone->match->shares_line ? site->function : site->name),
              CELL_STRING(site->name), CELL_STRING(site->function[0] ? site->function : NULL),
              SOURCE_CELLS(source), CELL_STRING(metric_name(zone->metric)),
              CELL_STRING(text_of_figure(change->base, zone->metric).text),
              CELL_STRING(text_of_figure(change->new, zone->metric).text),
              CELL_STRING(text_of_change(change).text), CELL_STRING(text_of_noise(noise).text),
              cell_percent(change, change->rise), noise,
              CELL_STRING(verdict_names[verdict_of(comparison, zone)]),
              CELL_STRING(has_gate(comparison) ? gate_result_name(zone->gate) : NULL),
              CELL_STRING(text_of_other_change(zone, METRIC_COUNT).text),
              CELL_STRING(text_of_other_change(zone, METRIC_P50).text),
              CELL_STRING(text_of_other_change(zone, METRIC_P99).text), PLACE_CELLS(site),
              FIGURE_CELLS(zone, METRIC_COUNT), FIGURE_CELLS(zone, METRIC_TOTAL),
              FIGURE_CELLS(zone, METRIC_SELF), FIGURE_CELLS(zone, METRIC_P50),
              FIGURE_CELLS(zone, METRIC_P90), FIGURE_CELLS(zone, METRIC_P99));
}

static void append_zones(GString *text, const struct comparison *comparison, int64_t count) {
    g_string_append_printf(text, "%s %s", text_count(count).text, noun(comparison, count));
}

static bool is_undecided(enum verdict verdict) {
    return verdict >= TOO_FEW && verdict <= AMBIGUOUS;
}

/* As in "2 slower, 1 too noisy of 5 zones". */
static void append_verdicts(GString *title, const struct comparison *comparison,
                            const unsigned *counts) {
    const char *separator = "";
    for (enum verdict verdict = SLOWER; verdict <= REMOVED; verdict++) {
        if (!counts[verdict])
            continue;
        bool is_noun = verdict == MORE_CALLS || verdict == FEWER_CALLS || verdict == TOO_FEW ||
                       verdict == TOO_FEW_SAMPLES;
        g_string_append_printf(title, "%s%s %s%s", separator, text_count(counts[verdict]).text,
                               is_noun ? "with " : "", verdict_names[verdict]);
        separator = ", ";
    }
    g_string_append(title, " of ");
    append_zones(title, comparison, comparison->zones->len);
}

/* Say "no change" only if the noise is small enough that a change would have shown. */
static void append_changes(GString *title, const struct comparison *comparison) {
    unsigned counts[G_N_ELEMENTS(verdict_names)] = {0}, n_zones = comparison->zones->len;
    double undecided_share = 0;
    bool has_changes = false;
    ARRAY_FOR_EACH(const struct compared_zone, zone, comparison->zones) {
        enum verdict verdict = verdict_of(comparison, zone);
        counts[verdict]++;
        undecided_share += is_undecided(verdict) ? zone->pair.share : 0;
        has_changes |= verdict != SAME && !is_undecided(verdict);
    }
    bool is_decided = counts[SAME] == n_zones || (counts[SAME] && !comparison->options->zone &&
                                                  undecided_share * 100 < COMPARISON_MINOR_PERCENT);
    if (n_zones == 0) {
        g_string_append_printf(title, "no %s to compare", noun(comparison, 0));
    } else if (has_changes) {
        append_verdicts(title, comparison, counts);
    } else if (!is_sound(comparison) || !comparison->is_whole) {
        g_string_append(title, "cannot tell, since data is missing or left out");
    } else if (comparison->slowdown >= NOTABLE_SLOWDOWN &&
               comparison->options->metric != METRIC_COUNT) {
        g_string_append_printf(title, "most zones are %s slower, by the program or the machine",
                               text_of_percent("", 100 * comparison->slowdown).text);
    } else if (!is_decided) {
        g_string_append(title, "cannot tell: ");
        append_verdicts(title, comparison, counts);
    } else {
        g_string_append(title, "no change beyond the noise in ");
        if (counts[SAME] < n_zones)
            g_string_append_printf(title, "%s of ", text_count(counts[SAME]).text);
        append_zones(title, comparison, n_zones);
        if (comparison->options->is_sorted)
            g_string_append_printf(title, ", by %s", metric_name(comparison->options->metric));
    }
}

static void append_result(GString *title, const struct comparison *comparison) {
    static const char *const openings[] = {"passed", "CANNOT TELL", "FAILED"};
    g_autofree char *rules = gate_text(&comparison->options->gate);
    g_string_append_printf(title, "%s %s", openings[comparison->result], rules);
    if (!is_sound(comparison) || comparison->counts[comparison->result] == 0)
        return;
    g_string_append_printf(title, " in %s of ",
                           text_count(comparison->counts[comparison->result]).text);
    append_zones(title, comparison, comparison->zones->len);
}

static void set_title(const struct comparison *comparison, struct table *table) {
    g_autoptr(GString) title = g_string_new(NULL);
    (has_gate(comparison) ? append_result : append_changes)(title, comparison);
    for (int which = NEW; which >= BASE; which--) {
        const struct side *side = comparison->sides[which];
        g_string_append_printf(title, which == NEW ? "; %s" : " against %s", side->label);
        if (side->n_repeats > 1)
            g_string_append_printf(title, " (%s %s)", text_count(side->n_repeats).text,
                                   side->per_call && !side->is_fleet ? "periods" : "repeats");
        if (side->runs_left_out)
            g_string_append_printf(title, " (%s other %s left out)",
                                   text_count(side->runs_left_out).text,
                                   text_plural(side->runs_left_out, "run", "runs"));
    }
    int64_t lost = comparison->sides[BASE]->lost + comparison->sides[NEW]->lost;
    table_set_title(table, "%s; %s lost", title->str, text_count(lost).text);
    table_set_field(table, "lost", CELL_INT(lost));
}

static void label_notes(const struct side *side, const GPtrArray *notes, struct table *table) {
    for (guint i = 0; i < MIN(notes->len, (guint)NOTES_OF_A_SIDE); i++)
        g_ptr_array_add(table->notes, note_copy(notes->pdata[i], side->label));
}

static void note_side(const struct comparison *comparison, const struct side *side,
                      struct table *table) {
    label_notes(side, side->doubts, table);
    const struct side *other = comparison->sides[side == comparison->sides[BASE] ? NEW : BASE];
    if (side->has_crash && !other->has_crash)
        table_note_inexact(table, NOTE_FAILED,
                           "%s: a process had no clean exit, so its work may differ.", side->label);
    if (side->failure && g_strcmp0(side->failure, other->failure) != 0)
        table_note_inexact(table, NOTE_FAILED,
                           "%s: the command ended with %s, so its work may differ.", side->label,
                           side->failure);
    label_notes(side, side->notes, table);
    if (side->zones_left_out)
        table_note(table, NOTE_LEFT_OUT, "%s: %s", side->label, side->zones_left_out);
}

static void note_unjudged(const struct comparison *comparison, struct table *table) {
    unsigned count = comparison->counts[GATE_UNKNOWN], named = 0;
    g_autoptr(GString) list = g_string_new(NULL);
    append_zones(list, comparison, count);
    g_string_append(list, " could not be judged");
    bool wants_more = false;
    ARRAY_FOR_EACH(const struct compared_zone, zone, comparison->zones) {
        if (zone->gate != GATE_UNKNOWN)
            continue;
        wants_more |= zone->pair.zones[BASE] && zone->pair.zones[NEW];
        if (named++ < UNJUDGED_NAMED)
            g_string_append_printf(list, "%s '%s' (%s)", named > 1 ? "," : ":",
                                   compared_site(zone)->name,
                                   verdict_names[verdict_of(comparison, zone)]);
    }
    g_string_append(list, count > UNJUDGED_NAMED ? " and more." : ".");
    if (comparison->result == GATE_PASS)
        g_string_append_printf(list,
                               " That is under %d%% of the time, and left out of the gate; --zone "
                               "'*' leaves nothing out.",
                               COMPARISON_MINOR_PERCENT);
    else if (comparison->result == GATE_UNKNOWN)
        g_string_append(list, wants_more
                                  ? " Record more calls or repeats, or pick zones with --zone."
                                  : " Pick zones that both sides have with --zone.");
    table_note(table, NOTE_DETAIL, "%s", list->str);
}

static void add_notes(const struct comparison *comparison, struct table *table) {
    const struct side *base = comparison->sides[BASE], *new = comparison->sides[NEW];
    note_side(comparison, base, table);
    note_side(comparison, new, table);
    if (comparison->zones->len == 0 && comparison->options->zone)
        table_note(table, NOTE_EMPTY,
                   "No %s on either side matches '%s'. Try a glob such as '*name*'.",
                   noun(comparison, 1), comparison->options->zone);
    if (has_gate(comparison) && !is_sound(comparison))
        table_note(table, NOTE_DETAIL, "No gate passes or fails on inexact figures.");
    else if (has_gate(comparison) && comparison->counts[GATE_UNKNOWN])
        note_unjudged(comparison, table);
    bool is_noisy = false, lacks_calls = false, mixes_functions = false;
    ARRAY_FOR_EACH(const struct compared_zone, zone, comparison->zones) {
        is_noisy |= verdict_of(comparison, zone) == TOO_NOISY;
        mixes_functions |= zone->match->mixes_functions;
        lacks_calls |= verdict_of(comparison, zone) == NOT_COUNTED;
    }
    if (lacks_calls)
        table_note(table, NOTE_DETAIL,
                   "Functions that were not traced throughout have no counts or percentiles. "
                   "Sampled ones can be compared by self or total.");
    if (mixes_functions)
        table_note(table, NOTE_DETAIL,
                   "Some functions of one name are added up, since one side has more of them "
                   "and nothing shows which is which.");
    if (base->per_call)
        table_note(table, NOTE_DETAIL,
                   "Total and self times are means for a call, and counts are not compared.%s",
                   base->is_fleet
                       ? ""
                       : " Counts are of one period. A busier machine shows as a slower program.");
    bool has_few =
        comparison->zones->len && MIN(base->n_repeats, new->n_repeats) < NOISE_ENOUGH_REPEATS;
    if (has_few && base->per_call)
        table_note(table, NOTE_NOISE, "With fewer than %d %s a side, the noise is a guess.",
                   NOISE_ENOUGH_REPEATS, base->is_fleet ? "hosts" : "periods of calls");
    else if (!comparison->took_turns && !base->per_call &&
             (has_few || is_noisy || comparison->slowdown >= NOTABLE_SLOWDOWN))
        table_note(table, NOTE_NOISE,
                   "%sA slower machine looks like a slower program. `profctl compare` tells them "
                   "apart, by running the two in turns.",
                   has_few ? "With so few repeats, the noise is a guess. " : "");
}

void comparison_to_table(const struct comparison *comparison, struct table *table) {
    guint count = comparison->zones->len;
    guint shown = comparison->options->top ? (guint)MIN(comparison->options->top, count) : count;
    set_title(comparison, table);
    add_columns(comparison, shown, table);
    for (guint i = 0; i < shown; i++)
        add_row(comparison, &g_array_index(comparison->zones, struct compared_zone, i), table);
    table_set_field(
        table, "gate",
        CELL_STRING(has_gate(comparison) ? gate_result_name(comparison->result) : NULL));
    table_set_field(table, "base", CELL_STRING(comparison->sides[BASE]->label));
    table_set_field(table, "base_repeats", CELL_INT(comparison->sides[BASE]->n_repeats));
    table_set_field(table, "base_runs_left_out", CELL_INT(comparison->sides[BASE]->runs_left_out));
    table_set_field(table, "new", CELL_STRING(comparison->sides[NEW]->label));
    table_set_field(table, "new_repeats", CELL_INT(comparison->sides[NEW]->n_repeats));
    table_set_field(table, "new_runs_left_out", CELL_INT(comparison->sides[NEW]->runs_left_out));
    table_set_field(table, "took_turns", CELL_BOOL(comparison->took_turns));
    table_set_field(table, "exact", CELL_BOOL(is_sound(comparison)));
    table_set_field(table, "rows_available", CELL_INT(count));
    if (count > shown)
        table_note(table, NOTE_MORE_ROWS, "%s more; --top 0 shows all.",
                   text_count(count - shown).text);
    add_notes(comparison, table);
}
