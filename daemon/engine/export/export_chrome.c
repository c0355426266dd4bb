/* Trace Event JSON. Times are microseconds from the first run's start, with the nanoseconds kept.
 */
#include "export/timeline/timeline.h"
#include "store/read/attributes.h"
#include "table/render.h"

#include <inttypes.h>

struct chrome_writer {
    struct output *output;
    int64_t origin;
    bool started;
};

static void write_member(struct chrome_writer *chrome, const char *opening, const char *text) {
    output_text(chrome->output, opening);
    output_json_string(chrome->output, text, strlen(text));
}

static void open_event(struct chrome_writer *chrome, char phase, int64_t pid, int64_t tid,
                       int64_t time) {
    enum { MAX_BYTES = 128 };
    struct bytes *out = &chrome->output->pending;
    int64_t ns = time - chrome->origin;
    out->length += (size_t)snprintf((char *)bytes_reserve(out, MAX_BYTES), MAX_BYTES,
                                    "%s\n{\"ph\":\"%c\",\"pid\":%" PRId64 ",\"tid\":%" PRId64
                                    ",\"ts\":%s%" PRId64 ".%03d",
                                    chrome->started ? "," : "", phase, pid, tid, ns < 0 ? "-" : "",
                                    ABS(ns) / 1000, (int)(ABS(ns) % 1000));
    chrome->started = true;
}

static void write_name(struct chrome_writer *chrome, const char *what, int64_t pid, int64_t tid,
                       const char *name) {
    open_event(chrome, 'M', pid, tid, chrome->origin);
    write_member(chrome, ",\"name\":", what);
    write_member(chrome, ",\"args\":{\"name\":", name);
    output_text(chrome->output, "}}");
}

static void add_process(void *data, const struct timeline_process *process) {
    write_name(data, "process_name", process->pid, process->pid, process->process->name);
}

static void add_row(void *data, struct timeline_row *row) {
    if (row->kind != ROW_COUNTER)
        write_name(data, "thread_name", row->owner->pid, row->tid, row->name);
}

static void begin(void *data, struct timeline_row *row, int64_t time, const struct site *site) {
    struct chrome_writer *chrome = data;
    open_event(chrome, 'B', row->owner->pid, row->tid, time);
    write_member(chrome, ",\"name\":", site->name);
    if (site->category[0])
        write_member(chrome, ",\"cat\":", site->category);
    output_text(chrome->output, "}");
}

static void end(void *data, struct timeline_row *row, int64_t time, const struct zone *zone) {
    struct chrome_writer *chrome = data;
    open_event(chrome, 'E', row->owner->pid, row->tid, time);
    g_autoptr(GArray) details = timeline_zone_details(row, zone);
    for (guint i = 0; details && i < details->len; i++) {
        const struct zone_detail *detail = &g_array_index(details, struct zone_detail, i);
        write_member(chrome, i ? "," : ",\"args\":{", detail->key);
        output_text(chrome->output, ":");
        g_autoptr(GString) value = g_string_new(NULL);
        attribute_append_json(value, detail->value);
        output_text(chrome->output, value->str);
    }
    output_text(chrome->output, details && details->len ? "}}" : "}");
}

/* A flow's step attaches to a slice, so it gets an empty one of its own. */
static void instant(void *data, struct timeline_row *row, const struct event *event,
                    const char *name) {
    struct chrome_writer *chrome = data;
    bool is_flow = event->type == EVENT_FLOW;
    open_event(chrome, is_flow ? 'X' : 'i', row->owner->pid, row->tid, event->time);
    write_member(chrome, ",\"name\":", name);
    write_member(chrome, ",\"cat\":", timeline_instant_category(event));
    if (event->type == EVENT_MESSAGE) {
        write_member(chrome, ",\"args\":{\"severity\":", severity_name(event->flags));
        output_text(chrome->output, "}");
    }
    output_text(chrome->output, is_flow ? ",\"dur\":0}" : ",\"s\":\"t\"}");
    if (!is_flow)
        return;
    g_autofree char *id = g_strdup_printf("0x%" PRIx64, event->a);
    open_event(chrome,
               event->flags == FLOW_START  ? 's'
               : event->flags == FLOW_PASS ? 't'
                                           : 'f',
               row->owner->pid, row->tid, event->time);
    write_member(chrome, ",\"name\":\"flow\",\"cat\":\"flow\",\"bp\":\"e\",\"id\":", id);
    output_text(chrome->output, "}");
}

static void count(void *data, struct timeline_row *row, const struct event *event) {
    struct chrome_writer *chrome = data;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    open_event(chrome, 'C', row->owner->pid, row->owner->pid, event->time);
    write_member(chrome, ",\"name\":", row->name);
    output_text(chrome->output, ",\"args\":{\"value\":");
    if (event->flags & PLOT_IS_DOUBLE)
        output_text(chrome->output, render_real(digits, event_plot_value(event)));
    else
        output_number(chrome->output, (int64_t)event->a);
    output_text(chrome->output, "}}");
}

static int write_trace(struct export_job *job, struct error *err) {
    static const struct timeline_writer writer = {
        add_process, add_row, begin, end, instant, count, .joins_flows = true};
    const struct run *run = job->catalog->runs->pdata[0];
    output_text(job->output, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    TRY(timeline_write(job, &writer, &(struct chrome_writer){job->output, run->start}, err));
    output_text(job->output, "\n]}\n");
    return 0;
}

const struct exporter exporter_chrome = {
    .name = "chrome",
    .summary = "a timeline as Trace Event JSON, which most timeline viewers read",
    .write = write_trace,
};
