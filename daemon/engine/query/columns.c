#include "query/columns.h"

#include "query/places.h"

#include <inttypes.h>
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
