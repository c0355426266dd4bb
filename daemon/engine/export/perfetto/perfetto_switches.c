/* Context switches as ftrace's sched_switch. Only the exported threads are known, so each takes its
 * CPU from the idle task, and gives it back to that. */
#include "export/perfetto/perfetto_packet.h"

// clang-format off
enum { PACKET_FTRACE = 1, BUNDLE_CPU = 1, BUNDLE_EVENT = 2 };
enum { FTRACE_TIME = 1, FTRACE_TID = 2, FTRACE_SWITCH = 4 };
enum { OLD_NAME = 1, OLD_TID, OLD_PRIORITY, OLD_STATE, NEW_NAME, NEW_TID, NEW_PRIORITY };
enum { TASK_RUNNABLE = 0, TASK_SLEEPING = 1, TASK_DEAD = 16, USUAL_PRIORITY = 120 };
// clang-format on

void perfetto_add_switch(void *data, struct timeline_row *row, int64_t time, uint32_t cpu,
                         enum cpu_state state) {
    static const unsigned task_states[] = {[CPU_UNKNOWN] = TASK_DEAD,
                                           [CPU_RUNNING] = TASK_RUNNABLE,
                                           [CPU_BLOCKED] = TASK_SLEEPING,
                                           [CPU_PREEMPTED] = TASK_RUNNABLE};
    struct bytes *out = ((struct perfetto_writer *)data)->out;
    bool enters = state == CPU_RUNNING;
    uint64_t old_tid = enters ? 0 : (uint64_t)row->tid, new_tid = enters ? (uint64_t)row->tid : 0;
    size_t packet = open_packet(out, SEQUENCE_OF_TRACKS, 0),
           bundle = protobuf_open(out, PACKET_FTRACE);
    protobuf_number(out, BUNDLE_CPU, cpu);
    size_t event = protobuf_open(out, BUNDLE_EVENT);
    protobuf_number(out, FTRACE_TIME, (uint64_t)time);
    protobuf_number(out, FTRACE_TID, old_tid);
    size_t fields = protobuf_open(out, FTRACE_SWITCH);
    protobuf_text(out, OLD_NAME, enters ? "swapper" : row->name);
    protobuf_number(out, OLD_TID, old_tid);
    protobuf_number(out, OLD_PRIORITY, USUAL_PRIORITY);
    protobuf_number(out, OLD_STATE, task_states[state]);
    protobuf_text(out, NEW_NAME, enters ? row->name : "swapper");
    protobuf_number(out, NEW_TID, new_tid);
    protobuf_number(out, NEW_PRIORITY, USUAL_PRIORITY);
    protobuf_close(out, fields);
    protobuf_close(out, event);
    protobuf_close(out, bundle);
    protobuf_close(out, packet);
}
