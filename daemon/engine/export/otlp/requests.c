#include "export/otlp/requests.h"

#include "store/where/conditions.h"

/* Chunks are read until this many requests wait. Their members are then found together, so that a
 * chunk is not decoded again for each. */
enum { REQUESTS_AT_ONCE = 1024 };

struct request_reader {
    struct request_choice *choice;
    struct otlp_source *source;
    GArray *waiting; /* of struct request */
};

/* By its own attributes, or each zone inside a matching request would start a trace. */
static bool meets_conditions(struct process *process, const struct zone *zone) {
    const struct conditions *conditions = process->catalog->conditions;
    return !conditions || (zone->extras && conditions_met_by(conditions, process, zone->extras) ==
                                               conditions_all(conditions));
}

/* An abandoned zone has no true end. If it ends later, that makes a span. */
bool request_is_chosen(const struct request_choice *choice, struct process *process,
                       const struct shipped_zone *shipped, const struct otlp_ids *given) {
    const struct zone *zone = &shipped->zone;
    const struct filter *filter = &process->catalog->filter;
    bool is_named = filter->name || filter->category || filter->where;
    return (is_named || shipped->span || otlp_has_trace(given)) &&
           zone->duration >= choice->over_ns && zone->state != ZONE_ABANDONED &&
           zone->end >= process->since && zone->start <= process->until &&
           process_picks_site(process, zone->site) &&
           process_picks_track(process, shipped->track) && meets_conditions(process, zone);
}

static void request_clear(void *data) {
    struct request *request = data;
    otlp_span_clear(&request->span);
    g_array_unref(request->members);
}

static void take_request(void *data, const struct shipped_zone *shipped) {
    struct request_reader *reading = data;
    struct process *process = reading->source->process;
    if (shipped->zone.duration < reading->choice->over_ns)
        return;
    struct otlp_ids given = otlp_given_ids(process, shipped->zone.extras);
    if (!request_is_chosen(reading->choice, process, shipped, &given))
        return;
    struct request request = {otlp_span_of(reading->source, shipped, given),
                              g_array_new(FALSE, FALSE, sizeof(struct otlp_span))};
    g_array_set_clear_func(request.members, otlp_span_clear);
    g_array_append_val(reading->waiting, request);
}

static void write_request(struct request_reader *reading, struct request *request) {
    struct request_choice *choice = reading->choice;
    otlp_span_start_trace(reading->source, &request->span);
    choice->n_requests++;
    choice->n_shortened += request->span.zones_left_out > 0;
    choice->n_malformed += otlp_span_write(reading->source, &request->span);
    ARRAY_FOR_EACH(struct otlp_span, member, request->members) {
        memcpy(member->ids.trace, request->span.ids.trace, sizeof(member->ids.trace));
        choice->n_malformed += otlp_span_write(reading->source, member);
    }
}

/* If sending fails, the rest still go into the batch, since the checkpoint has passed them. */
static int write_waiting(struct request_reader *reading, struct error *err) {
    if (reading->choice->with_zones && reading->waiting->len)
        requests_find_members(reading->choice, reading->source, reading->waiting);
    int result = 0;
    ARRAY_FOR_EACH(struct request, request, reading->waiting) {
        write_request(reading, request);
        result = result ?: otlp_batch_send_if_full(reading->source->batch, err);
    }
    g_array_set_size(reading->waiting, 0);
    return result;
}

static int read_requests(struct request_reader *reading, struct error *err) {
    struct otlp_source *source = reading->source;
    struct process *process = source->process;
    const struct scan_status *status = &process->catalog->status;
    while (source->chunk < shipping_newest_chunk(process) && !scan_is_interrupted(status)) {
        struct shipped_chunk chunk = shipping_next_chunk(
            &(struct scan_range){process, process->since, process->until, source->chunk},
            shipping_newest_chunk(process));
        TRY(catalog_check(process->catalog, err));
        if (chunk.trimmed.set)
            otlp_source_log_gap(source, SHIPPING_TRIMMED, chunk.trimmed.start, chunk.trimmed.end);
        if (chunk.found && !shipping_visit_zones(process, chunk.id, take_request, reading))
            otlp_source_log_gap(source, SHIPPING_UNREADABLE, chunk.start, chunk.end);
        source->chunk = chunk.id;
        if (reading->waiting->len >= REQUESTS_AT_ONCE)
            TRY(write_waiting(reading, err));
    }
    if (shipping_has_ended(process) && source->chunk < CHUNK_OF_OPEN_ZONES) {
        shipping_visit_open_zones(process, take_request, reading);
        source->chunk = CHUNK_OF_OPEN_ZONES;
    }
    return 0;
}

int requests_export(struct request_choice *choice, struct otlp_source *source, struct error *err) {
    g_autoptr(GArray) waiting = g_array_new(FALSE, FALSE, sizeof(struct request));
    g_array_set_clear_func(waiting, request_clear);
    struct request_reader reading = {choice, source, waiting};
    int result = read_requests(&reading, err);
    TRY(write_waiting(&reading, err));
    return result;
}
