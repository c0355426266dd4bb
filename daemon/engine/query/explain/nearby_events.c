#include "query/explain/nearby_events.h"

#include "analysis/by_name_map.h"
#include "base/map.h"
#include "base/text.h"
#include "query/columns.h"
#include "query/order.h"
#include "query/suggestion.h"
#include "store/read/cursor.h"
#include "table/top_n.h"

#include <math.h>

enum { PLOTS_NOTED = 5, MESSAGES_NOTED = 5, MESSAGE_WIDTH = 200 };
enum { MIN_OTHER_VALUES = 5, KEPT_OTHER_VALUES = 1024 };
/* A plot is compared with its values over this many usual durations on each side of the instance,
 * up to MAX_NS_AROUND. */
enum { INSTANCES_AROUND = 50 };
static const int64_t MAX_NS_AROUND = 5000000000;
static const double MIN_PLOT_CHANGE = 0.1;

struct nearby_plot {
    struct named_record name;
    GArray *others; /* of double: a sample of the values from before and after */
    int64_t n_others;
    bool has_near;
    double least, most; /* of the values near the instance */
    double odd, usual;
};

struct message {
    int64_t time, order;
    uint32_t track;
    unsigned severity;
    char text[4 * MESSAGE_WIDTH];
};

struct scene {
    const struct instance *instance;
    int64_t margin; /* what is this close to the instance is near it */
    struct by_name_map *plots;
    struct top_n *messages;
    GRand *random;
};

static void plot_free(void *data) {
    struct nearby_plot *plot = data;
    g_array_unref(plot->others);
    g_free(plot);
}

static int64_t distance(const struct instance *instance, int64_t time) {
    return MAX(MAX(instance->start - time, time - instance->end), 0);
}

static void see_plot(struct scene *scene, const struct item *item) {
    double value = event_plot_value(&item->event);
    if (!isfinite(value))
        return;
    struct nearby_plot *plot = by_name_map_get(scene->plots, item->process, item->event.site);
    if (!plot->others)
        plot->others = g_array_new(FALSE, FALSE, sizeof(double));
    if (distance(scene->instance, item->event.time) <= scene->margin) {
        plot->least = plot->has_near ? fmin(plot->least, value) : value;
        plot->most = plot->has_near ? fmax(plot->most, value) : value;
        plot->has_near = true;
        return;
    }
    double place = g_rand_double(scene->random) * (double)++plot->n_others;
    if (plot->others->len < KEPT_OTHER_VALUES)
        g_array_append_val(plot->others, value);
    else if (place < KEPT_OTHER_VALUES)
        g_array_index(plot->others, double, (guint)place) = value;
}

static void see_message(struct scene *scene, const struct item *item) {
    int64_t away = distance(scene->instance, item->event.time);
    if (away > scene->margin)
        return;
    struct message message = {item->event.time, top_n_count(scene->messages), item->track,
                              item->event.flags};
    g_autofree char *whole = text_of_event(&item->event);
    g_autofree char *text = text_clip(whole, MESSAGE_WIDTH, FALSE);
    g_strlcpy(message.text, text, sizeof(message.text));
    top_n_add(scene->messages, &message, message.severity, -away);
}

/* Returns 0 unless the plot is unusual, as nearby_events.h defines that. Otherwise returns how far
 * off the value is, in thousandths of the value or of the usual value, whichever is larger. */
static int64_t weigh_plot(struct nearby_plot *plot) {
    if (!plot->has_near || plot->others->len < MIN_OTHER_VALUES)
        return 0;
    g_array_sort(plot->others, compare_doubles);
    const double *values = (const double *)plot->others->data;
    guint count = plot->others->len;
    double low = values[count / 20], high = values[count - 1 - count / 20];
    plot->usual = values[count / 2];
    plot->odd = plot->most - high >= low - plot->least ? plot->most : plot->least;
    double outside = fmax(plot->odd - high, low - plot->odd);
    double share = outside / fmax(fabs(plot->odd), fabs(plot->usual));
    return outside > high - low && share >= MIN_PLOT_CHANGE ? llround(1000 * fmin(share, 2)) : 0;
}

static void note_plots(const struct scene *scene, struct table *table) {
    CLEANUP(top_n_free) struct top_n *top_n = top_n_new(PLOTS_NOTED, 0);
    POINTERS_FOR_EACH(struct nearby_plot, plot, scene->plots->records) {
        int64_t weight = weigh_plot(plot);
        if (weight)
            top_n_add(top_n, plot, weight, 0);
    }
    GPtrArray *unusual = top_n_rows(top_n, NULL);
    POINTERS_FOR_EACH(const struct nearby_plot, plot, unusual) {
        const struct site *site = plot->name.site;
        table_note(table, NOTE_DETAIL, "Plot '%s' was %s; usually %s.", site->name,
                   label_of_value(CELL_DOUBLE(plot->odd), site->unit).text,
                   label_of_value(CELL_DOUBLE(plot->usual), site->unit).text);
    }
}

static int compare_order(gconstpointer left, gconstpointer right) {
    const struct message *a = *(struct message *const *)left, *b = *(struct message *const *)right;
    return (a->order > b->order) - (a->order < b->order);
}

static void note_messages(const struct scene *scene, struct table *table) {
    const struct instance *instance = scene->instance;
    GPtrArray *messages = top_n_rows(scene->messages, NULL);
    g_ptr_array_sort(messages, compare_order);
    POINTERS_FOR_EACH(const struct message, message, messages) {
        int64_t away = distance(instance, message->time);
        table_note(table, NOTE_DETAIL, "Message %s %s (%s, on %s): %s",
                   text_duration(away ? away : message->time - instance->start).text,
                   !away                             ? "into it"
                   : message->time < instance->start ? "before it"
                                                     : "after it",
                   severity_name(message->severity),
                   label_of_thread(process_track(instance->process, message->track)).text,
                   message->text);
    }
    int64_t more = top_n_count(scene->messages) - messages->len;
    if (!more)
        return;
    struct note *note =
        table_note(table, NOTE_MORE_NOTES, "%s more %s near it; see", text_count(more).text,
                   text_plural(more, "message is", "messages are"));
    struct process *process = instance->process;
    note_suggest(note, "messages", "--process", text_integer(process->pid).text);
    suggestion_add_run(note, process);
    suggestion_add_range(note, process, instance->start - scene->margin,
                         instance->end + scene->margin);
}

void nearby_events_note(const struct baseline *baseline, struct table *table) {
    const struct instance *instance = &baseline->chosen;
    CLEANUP(by_name_map_free)
    struct by_name_map *plots = by_name_map_new(sizeof(struct nearby_plot), plot_free);
    CLEANUP(top_n_free)
    struct top_n *messages = top_n_new(MESSAGES_NOTED, sizeof(struct message));
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int64_t usual = MIN(baseline->median, MAX_NS_AROUND);
    struct scene scene = {instance, usual / 2, plots, messages, random};
    /* A zone's calls may be far apart, so there is a lower bound too. */
    int64_t around =
        CLAMP(INSTANCES_AROUND * usual, MAX_NS_AROUND / INSTANCES_AROUND, MAX_NS_AROUND);
    struct scan_range range = {instance->process, instance->start - around, instance->end + around};
    struct scan scan = {&range, 1, EVENT_BIT(EVENT_PLOT) | EVENT_BIT(EVENT_MESSAGE),
                        CURSOR_ALL_THREADS};
    CLEANUP(cursor_free) struct cursor *cursor = cursor_of_scan(range.process->catalog, &scan);
    for (const struct item *item; (item = cursor_next(cursor));)
        (item->event.type == EVENT_PLOT ? see_plot : see_message)(&scene, item);
    note_plots(&scene, table);
    note_messages(&scene, table);
}
