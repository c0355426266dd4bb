#include "trace/replay.h"

static bool replay_counted(struct piece *piece, struct pairing *pairing, struct summary *summary,
                           int64_t until) {
    struct step_buffer buffer;
    for (struct steps steps = steps_of(&buffer);;) {
        piece_read_steps(piece, &steps, until);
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

bool replay_steps(struct piece *piece, struct pairing *pairing, int64_t until) {
    struct step_buffer buffer;
    struct steps steps = steps_of(&buffer);
    do {
        piece_read_steps(piece, &steps, until);
        if (!pairing_apply_steps(pairing, &steps))
            return false;
    } while (steps.count == STEPS_AT_ONCE);
    return true;
}

bool replay_piece(struct piece *piece, struct pairing *pairing, struct summary *summary,
                  int64_t since, int64_t until) {
    if (!piece_start(piece, pairing))
        return false;
    for (;;) {
        if (!replay_steps(piece, pairing, summary ? MIN(since - 1, until) : until))
            return false;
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
