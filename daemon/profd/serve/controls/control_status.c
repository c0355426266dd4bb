#include "serve/controls/control.h"

#include "base/map.h"
#include "base/text_span.h"
#include "config.h"
#include "store/db/disk.h"
#include "store/read/counts.h"
#include "store/read/process_names.h"
#include "store/retention/accounts.h"
#include "systemd/descriptor_store.h"

#include <inttypes.h>
#include <math.h>

enum { USERS_NAMED = 3 };

struct status_sums {
    int64_t lost;                    /* by the programs that are recording, ever */
    int64_t zones_total, lost_total; /* by all, since the daemon started */
    int64_t held, folding;           /* programs */
    struct producer_stats_rates rates;
};

static struct cell rate_cell(double rate) {
    /* Round up, so that a rare loss does not show as 0. */
    return CELL_INT(ceil(MIN(rate, 0x1p62)));
}

static struct cell cap_cell(int64_t cap) {
    return cap ? CELL_INT(cap) : CELL_NONE;
}

static void set_fields(struct table *table, const struct field *fields, size_t count) {
    for (size_t i = 0; i < count; i++)
        table_set_field(table, fields[i].key, fields[i].value);
}

/* Lists the users in the order in which retention deletes from them. */
static void describe_users(struct database *database, struct table *table) {
    accounts_open(database);
    g_autoptr(GArray) accounts = accounts_list(database);
    g_autoptr(GString) list = g_string_new(NULL);
    int64_t pinned = 0, count = 0;
    ARRAY_FOR_EACH(const struct account, account, accounts) {
        pinned += account->pinned;
        if (++count <= USERS_NAMED)
            g_string_append_printf(list, "%suid %" PRId64 " has %s", list->len ? ", " : "",
                                   account->uid, text_bytes(account->unpinned).text);
    }
    table_set_field(table, "pinned_bytes", CELL_INT(pinned));
    if (count > 1 || pinned)
        table_note(table, NOTE_DETAIL, "About %s of it is pinned. Of the rest, %s%s.",
                   text_bytes(pinned).text, list->str,
                   count > USERS_NAMED ? ", and others have less" : "");
}

static void describe_store(const struct collector_state *state, struct control *control) {
    const char *path = control->service->store_path;
    const struct config_report config = config_published();
    int64_t bytes = disk_file_bytes(path, "") + disk_file_bytes(path, "-wal");
    int64_t runs = counts_runs(state->database);
    const char *loss = storage_recent_loss(state->storage);
    const char *config_error = config.reload_error.text[0] ? config.reload_error.text : NULL;
    const struct field fields[] = {
        {"store", CELL_STRING(path)},
        {"store_bytes", CELL_INT(bytes)},
        {"max_size_bytes", cap_cell(config.max_bytes)},
        {"max_age_ns", cap_cell(config.max_age_ns)},
        {"watches", CELL_INT(config.n_watches)},
        {"runs", CELL_INT(runs)},
        {"store_error", CELL_STRING(state->store_trouble)},
        {"stores_lost", CELL_INT(state->storage->losses)},
        {"store_loss", CELL_STRING(loss)},
        {"config", CELL_STRING(config.path[0] ? config.path : NULL)},
        {"config_error", CELL_STRING(config_error)},
    };
    set_fields(control->table, fields, G_N_ELEMENTS(fields));
    if (state->store_trouble)
        table_note(control->table, NOTE_STORE_ERROR, "The store cannot be written: %s.",
                   state->store_trouble);
    if (loss)
        table_note(control->table, NOTE_STORE_LOST, "An earlier store was lost: %s.", loss);
    if (config_error)
        table_note(control->table, NOTE_CONFIG_ERROR, "The last reload kept the old settings: %s.",
                   config_error);
    table_note(control->table, NOTE_DETAIL, "Store %s: %s%s%s, %s %s%s%s.", path,
               text_bytes(bytes).text, config.max_bytes ? " of " : " (no cap)",
               config.max_bytes ? text_bytes(config.max_bytes).text : "", text_count(runs).text,
               text_plural(runs, "run", "runs"), config.max_age_ns ? ", kept for " : "",
               config.max_age_ns ? text_span(config.max_age_ns).text : "");
    if (config.max_bytes)
        describe_users(state->database, control->table);
}

static void describe_clock(const struct clock *clock, struct table *table) {
    int kind = clock_counter_is_trusted() ? ARENA_CLOCK_COUNTER : ARENA_CLOCK_MONOTONIC;
    const char *name = kind == ARENA_CLOCK_COUNTER ? "cycle counter" : "clock_gettime";
    table_set_field(table, "clock", CELL_STRING(name));
    table_set_field(table, "clock_cost_ns", CELL_INT(clock_zone_cost(clock, kind)));
    table_note(table, NOTE_DETAIL, "Clock: %s; a zone's two readings take %s.", name,
               text_duration(clock_zone_cost(clock, kind)).text);
}

static void describe_daemon(const struct collector_state *state, struct control *control,
                            const struct status_sums *sums) {
    struct table *table = control->table;
    const struct producer_table *producer_table = state->producer_table;
    int64_t uptime = clock_now() - control->service->started,
            count = producer_table->producers->len;
    table_set_title(table, "profd %s is running (pid %d, up %s): %s %s, %s zones/s, %s lost/s",
                    PROFD_VERSION, getpid(), text_span(uptime).text, text_count(count).text,
                    text_plural(count, "program", "programs"),
                    text_count(rate_cell(sums->rates.zones).integer).text,
                    text_count(rate_cell(sums->rates.lost).integer).text);
    const struct field fields[] = {
        {"running", CELL_BOOL(true)},
        {"version", CELL_STRING(PROFD_VERSION)},
        {"pid", CELL_INT(getpid())},
        {"uptime_ns", CELL_INT(uptime)},
        {"processes", CELL_INT(count)},
        {"held_by_systemd", CELL_INT(sums->held)},
        {"zones_per_second", rate_cell(sums->rates.zones)},
        {"lost_per_second", rate_cell(sums->rates.lost)},
        {"zones_total", CELL_INT(sums->zones_total)},
        {"lost_total", CELL_INT(sums->lost_total)},
        {"lost", CELL_INT(sums->lost)},
        {"refused", CELL_INT(producer_table->refusals)},
        {"last_refusal", CELL_STRING(producer_table->last_refusal)},
    };
    set_fields(table, fields, G_N_ELEMENTS(fields));
    if (count == 0)
        table_note(table, NOTE_EMPTY,
                   "No program is recording now; `profctl doctor PID` finds out why not.");
    describe_store(state, control);
    table_note(table, NOTE_DETAIL, "Since it started: %s %s stored, %s %s lost.",
               text_count(sums->zones_total).text, text_plural(sums->zones_total, "zone", "zones"),
               text_count(sums->lost_total).text, text_plural(sums->lost_total, "event", "events"));
    if (sums->folding)
        table_note(table, NOTE_NAMES_FOLDED,
                   "%s %s reached the quota of names; later names are folded into their sites.",
                   text_count(sums->folding).text,
                   text_plural(sums->folding, "program has", "programs have"));
    if (producer_table->refusals)
        table_note(table, NOTE_REFUSED, "Refused %s %s; the last was %s.",
                   text_count(producer_table->refusals).text,
                   text_plural(producer_table->refusals, "connection", "connections"),
                   producer_table->last_refusal);
    describe_clock(producer_table->clock, table);
}

static void add_row(const struct collector_state *state, struct control *control,
                    const struct producer *producer, struct status_sums *sums) {
    const struct arena_identity *identity = &producer->view->identity;
    struct process_counts stored = counts_of_process(state->database, producer->id);
    int64_t threads = 0;
    ARRAY_FOR_EACH(const struct ring_cursor, ring, producer->ring_reader->rings)
        threads += ring->thread != 0;
    /* While the store cannot be written, only the arena has the latest count. */
    int64_t pending = producer_pending_losses(producer);
    int64_t lost = stored.lost + MAX(pending - producer->losses_stored, 0);
    struct producer_stats_rates rates = producer_stats_rates(
        &producer->producer_stats, producer->ring_reader, pending, clock_now());
    int64_t capacity = (int64_t)identity->block_capacity * ARENA_BLOCK_BYTES;
    int64_t folded = process_names_count_folded(state->database, producer->id);
    char fill[16];
    g_snprintf(fill, sizeof(fill), "%3d%%", (int)(rates.ring_bytes * 100 / MAX(capacity, 1)));
    struct cell cells[] = {CELL_INT(producer->run),
                           CELL_INT(producer->pid),
                           control_cell(control, identity->name),
                           CELL_INT(threads),
                           CELL_INT(stored.zones),
                           CELL_INT(lost),
                           rate_cell(rates.zones),
                           rate_cell(rates.lost),
                           CELL_INT(folded),
                           control_cell(control, fill),
                           CELL_INT(rates.ring_bytes),
                           CELL_INT(capacity),
                           control_cell(control, stored.clock),
                           control_rules(control, producer),
                           control_cell(control, identity->labels),
                           CELL_INT(producer->id),
                           CELL_INT(identity->pid),
                           CELL_INT(producer->uid)};
    g_array_append_vals(control->cells, cells, G_N_ELEMENTS(cells));
    sums->lost += lost;
    sums->folding += folded > 0;
    sums->zones_total += producer->producer_stats.latest.zones;
    sums->lost_total += producer_stats_lost(&producer->producer_stats, pending);
    sums->held += descriptor_store_holds(identity->id);
    sums->rates.zones += rates.zones;
    sums->rates.lost += rates.lost;
}

void control_status(const struct collector_state *state, void *data) {
    struct control *control = data;
    TABLE_COLUMNS(control->table, {"run", "RUN"}, {"pid", "PID"}, {"name", "PROCESS"},
                  {"threads", "THREADS", UNIT_COUNT}, {"zones", "ZONES", UNIT_COUNT},
                  {"lost", "LOST", UNIT_COUNT}, {"zones_per_second", "ZONES/S", UNIT_COUNT},
                  {"lost_per_second", "LOST/S", UNIT_COUNT, STYLE_IF_ANY},
                  {"names_folded", "FOLDED", UNIT_COUNT, STYLE_IF_ANY},
                  {"ring", "RING", .style = STYLE_FOR_PEOPLE}, {"ring_bytes", NULL, UNIT_BYTES},
                  {"ring_capacity_bytes", NULL, UNIT_BYTES},
                  {"clock", "CLOCK", .style = STYLE_OPTIONAL},
                  {"switched_off", "OFF", .style = STYLE_IF_ANY},
                  {"labels", "LABELS", .style = STYLE_IF_ANY | STYLE_OPTIONAL}, {"process_key"},
                  {"inner_pid"}, {"uid"});
    struct status_sums sums = {.zones_total = state->producer_table->departed_zones,
                               .lost_total = state->producer_table->departed_lost};
    POINTERS_FOR_EACH(const struct producer, producer, state->producer_table->producers)
        add_row(state, control, producer, &sums);
    describe_daemon(state, control, &sums);
    /* If the store has trouble, the status must still report that, even if the store cannot be
     * read. */
    int result = database_check(state->database, control->err);
    control->result = state->store_trouble ? 0 : result;
}

void control_refusal(const struct collector_state *state, void *data) {
    struct control *control = data;
    const struct refusal *refusal =
        producer_table_find_refusal(state->producer_table, (pid_t)control->options.pid);
    table_set_field(control->table, "reason", CELL_STRING(refusal ? refusal->reason : NULL));
}
