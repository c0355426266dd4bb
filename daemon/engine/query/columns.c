#include "query/columns.h"

#include "base/text.h"
#include "query/global_sites.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct label label_of_place(const struct site *site) {
    g_autofree char *whole = place_label(site);
    struct label label;
    size_t length = strlen(whole);
    g_strlcpy(label.text, whole + length - MIN(length, sizeof(label.text) - 1), sizeof(label.text));
    return label;
}

struct label label_of_address(uint64_t address) {
    struct label label;
    snprintf(label.text, sizeof(label.text), "0x%" PRIx64, address);
    return label;
}

struct label label_of_thread(const struct track_info *track) {
    struct label label;
    if (track->name[0] || track->kind == TRACK_PROCESS)
        g_strlcpy(label.text, track->name, sizeof(label.text));
    else
        snprintf(label.text, sizeof(label.text), "%" PRId64, track->tid);
    return label;
}

struct label label_of_thread_beside(const struct track_info *track,
                                    const struct track_info *other) {
    struct label label = label_of_thread(track);
    if (other && other->tid != track->tid && track->name[0] &&
        strcmp(track->name, other->name) == 0)
        snprintf(label.text, sizeof(label.text), "%.64s/%" PRId64, track->name, track->tid);
    return label;
}

struct label label_of_owner(const struct process *process) {
    struct label label = {""};
    if (process->catalog->processes->len > 1)
        snprintf(label.text, sizeof(label.text), " in pid %" PRId64, process->pid);
    return label;
}

bool unit_is_scaled(const char *unit) {
    return strcmp(unit, "bytes") == 0 || strcmp(unit, "ns") == 0;
}

struct label label_of_value(struct cell value, const char *unit) {
    struct label label = {"-"};
    if (value.type == CELL_NULL)
        return label;
    double number = value.type == CELL_REAL ? value.real : (double)value.integer;
    bool is_bytes = strcmp(unit, "bytes") == 0;
    if (fabs(number) < 1e18 && fabs(number) >= 1000 && unit_is_scaled(unit)) {
        g_strlcpy(label.text, (is_bytes ? text_bytes : text_duration)((int64_t)number).text,
                  sizeof(label.text));
        return label;
    }
    bool is_whole = value.type == CELL_INTEGER || (fabs(number) >= 1e4 && fabs(number) < 1e15);
    struct short_text digits = text_count(value.type == CELL_INTEGER ? value.integer
                                          : is_whole                 ? llround(number)
                                                                     : 0);
    if (!is_whole)
        g_ascii_formatd(digits.text, sizeof(digits.text), "%.5g", number);
    snprintf(label.text, sizeof(label.text), "%s%s%.40s", digits.text, unit[0] ? " " : "",
             is_bytes ? "B" : unit);
    return label;
}

char *text_of_event(const struct event *event) {
    return g_utf8_make_valid(event->text_length ? event->text : "", event->text_length);
}
