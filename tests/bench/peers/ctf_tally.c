/* A babeltrace2 plugin, since LTTng has no ranking of its own. sink.tally.zones pairs events into
 * zones, and prints the calls and the self time of each site. An event with a field begins a zone
 * at the site that the field names, and one without ends it. */
#include <babeltrace2/babeltrace.h>

#include <inttypes.h>
#include <stdio.h>

enum { SITES = 1 << 14, THREADS = 64, MOST_DEPTH = 1 << 12 };

static struct site { uint64_t key, calls, self; } sites[SITES];

static struct thread {
    int64_t id;
    uint64_t time;
    size_t depth;
    struct site *stack[MOST_DEPTH];
} threads[THREADS];

static struct site *find_site(uint64_t key) {
    uint64_t slot = key / 16;
    while (sites[slot % SITES].key && sites[slot % SITES].key != key)
        slot++;
    sites[slot % SITES].key = key;
    return &sites[slot % SITES];
}

/* A trace of one thread has no ids. */
static struct thread *find_thread(const bt_event *event) {
    const bt_field *context = bt_event_borrow_common_context_field_const(event);
    if (!context)
        return threads;
    int64_t id = bt_field_integer_signed_get_value(
        bt_field_structure_borrow_member_field_by_index_const(context, 0));
    struct thread *thread = threads;
    while (thread->id && thread->id != id)
        thread++;
    thread->id = id;
    return thread;
}

static void tally(const bt_message *message) {
    const bt_event *event = bt_message_event_borrow_event_const(message);
    const bt_field *fields = bt_event_borrow_payload_field_const(event);
    struct thread *thread = find_thread(event);
    uint64_t time =
        bt_clock_snapshot_get_value(bt_message_event_borrow_default_clock_snapshot_const(message));
    if (thread->depth)
        thread->stack[(thread->depth - 1) % MOST_DEPTH]->self += time - thread->time;
    thread->time = time;
    if (fields && bt_field_class_structure_get_member_count(bt_field_borrow_class_const(fields))) {
        struct site *site = find_site(bt_field_integer_unsigned_get_value(
            bt_field_structure_borrow_member_field_by_index_const(fields, 0)));
        site->calls++;
        thread->stack[thread->depth++ % MOST_DEPTH] = site;
    } else if (thread->depth) {
        thread->depth--;
    }
}

static bt_message_iterator *input;

static bt_component_class_initialize_method_status
initialize(bt_self_component_sink *sink, bt_self_component_sink_configuration *configuration,
           const bt_value *parameters, void *data) {
    (void)configuration, (void)parameters, (void)data;
    return (int)bt_self_component_sink_add_input_port(sink, "in", NULL, NULL);
}

static bt_component_class_sink_graph_is_configured_method_status
open_input(bt_self_component_sink *sink) {
    return (int)bt_message_iterator_create_from_sink_component(
        sink, bt_self_component_sink_borrow_input_port_by_index(sink, 0), &input);
}

static bt_component_class_sink_consume_method_status consume(bt_self_component_sink *sink) {
    (void)sink;
    bt_message_array_const messages;
    uint64_t count;
    bt_message_iterator_next_status status = bt_message_iterator_next(input, &messages, &count);
    for (uint64_t i = 0; status == BT_MESSAGE_ITERATOR_NEXT_STATUS_OK && i < count; i++) {
        if (bt_message_get_type(messages[i]) == BT_MESSAGE_TYPE_EVENT)
            tally(messages[i]);
        bt_message_put_ref(messages[i]);
    }
    return (int)status;
}

static void finalize(bt_self_component_sink *sink) {
    (void)sink;
    bt_message_iterator_put_ref(input);
    for (const struct site *site = sites; site < sites + SITES; site++)
        if (site->calls)
            printf("%#" PRIx64 " %" PRIu64 " %" PRIu64 "\n", site->key, site->calls, site->self);
}

BT_PLUGIN_MODULE();
BT_PLUGIN(tally);
BT_PLUGIN_SINK_COMPONENT_CLASS(zones, consume);
BT_PLUGIN_SINK_COMPONENT_CLASS_INITIALIZE_METHOD(zones, initialize);
BT_PLUGIN_SINK_COMPONENT_CLASS_GRAPH_IS_CONFIGURED_METHOD(zones, open_input);
BT_PLUGIN_SINK_COMPONENT_CLASS_FINALIZE_METHOD(zones, finalize);
