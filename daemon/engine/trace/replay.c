#include "trace/replay.h"

static bool replay_counted(struct piece *piece, struct pairing *pairing, struct summary *summary,
                           int64_t until) {
    enum { STEPS = 512 };
    int64_t times[STEPS];
    uint32_t sites[STEPS];
    for (struct steps steps = {times, sites, 0};;) {
        piece_read_steps(piece, &steps, STEPS, until);
        if (summary_add_steps(summary, pairing, &steps) != steps.count)
            return false;
        struct event event;
        struct zone ended;
        int result = piece_read_event(piece, &event);
        if (result <= 0 || event.time > until)
            return result >= 0;
        if (summary_add_event(summary, pairing, &event, &ended) < 0)
            return false;
    }
}

bool replay_piece(struct piece *piece, struct pairing *pairing, struct summary *summary,
                  int64_t since, int64_t until) {
    if (!piece_start(piece, pairing))
        return false;
    for (;;) {
        struct event event;
        struct zone ended;
        int result = piece_read_event(piece, &event);
        if (result <= 0 || event.time > until)
            return result >= 0;
        if (summary && event.time >= since) {
            summary_attach(summary, pairing, piece->track);
            return summary_add_event(summary, pairing, &event, &ended) >= 0 &&
                   replay_counted(piece, pairing, summary, until);
        }
        if (pairing_apply(pairing, &event, &ended) < 0)
            return false;
    }
}

bool replay_chunk(struct chunk_reader *reader, struct summary *summary, int64_t since,
                  int64_t until) {
    bool intact = true;
    for (uint32_t i = 0; i < reader->n_pieces; i++) {
        struct pairing pairing;
        pairing_init(&pairing);
        if (reader->pieces[i].end >= since)
            intact &= replay_piece(&reader->pieces[i], &pairing, summary, since, until);
        pairing_clear(&pairing);
    }
    return intact;
}
