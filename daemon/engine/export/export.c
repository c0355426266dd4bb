#include "export/export.h"

#include "base/map.h"

#include <errno.h>
#include <signal.h>

enum { FOLLOW_PAUSE_MS = 50, LAST_WORDS_MS = 500, NAMING_MS = 1000 };

bool exporter_takes(const struct exporter *exporter, const char *flag) {
    if (strcmp(flag, "follow") == 0)
        return exporter->can_follow;
    if (strcmp(flag, "output") == 0)
        return !exporter->delivers_itself;
    return flag_find(exporter->flags, flag);
}

const char *export_flag(const struct export_job *job, const char *name) {
    return job->flags ? g_hash_table_lookup(job->flags, name) : NULL;
}

void export_show_progress(const struct export_job *job, const struct item *item) {
    const struct process *process = item->process;
    int64_t first = MAX(process->since, process->run->start),
            last = MIN(process->until, process->run->end);
    job->show_progress((double)(item->event.time - first) / (double)MAX(last - first, 1));
}

static volatile sig_atomic_t asked_to_stop;
static struct sigaction usual_interrupt, usual_termination;

/* A second signal has its usual effect. */
static void ask_to_stop(int number) {
    (void)number;
    asked_to_stop = true;
    sigaction(SIGINT, &usual_interrupt, NULL);
    sigaction(SIGTERM, &usual_termination, NULL);
}

static void stop_gently_on_signals(void) {
    struct sigaction action = {.sa_handler = ask_to_stop, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, &usual_interrupt);
    sigaction(SIGTERM, &action, &usual_termination);
}

bool export_is_asked_to_stop(void) {
    return asked_to_stop;
}

/* With --all this is never true, since more runs may come. */
static bool is_past_range(const struct catalog *catalog) {
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        if (process->run->end <= process->until ||
            (!process->is_spent && process->end <= process->until))
            return false;
    return catalog->processes->len > 0 && !catalog->filter.all_runs && !catalog->filter.live;
}

static bool has_ended(const struct export_job *job) {
    return job->catalog->database->has_no_writer || is_past_range(job->catalog) ||
           follow_has_ended(&job->following);
}

static void count_runs(struct export_job *job, const GPtrArray *processes) {
    POINTERS_FOR_EACH(const struct process, process, processes)
        job->of_dropped.runs += map_add_bit(job->runs_read, (uint64_t)process->run->id);
}

/* A name cannot be changed once it is written, so wait until functions have names instead of
 * addresses. */
static void wait_for_names(struct export_job *job) {
    if (job->catalog->database->has_no_writer || !follow_has_new_addresses(&job->following))
        return;
    if (job->settle)
        job->settle(&(struct error){0}); /* a daemon that has stopped has stored its names */
    else
        g_usleep(1000UL * NAMING_MS);
    follow_reload_names(&job->following);
}

static int take_step(struct export_job *job, struct error *err) {
    int has_news;
    TRY(has_news = follow_step(&job->following, err));
    job->is_idle = !has_news;
    wait_for_names(job);
    if (job->following.missed_processes && !job->has_missed_processes)
        table_note_inexact(job->report, NOTE_TRIMMED, FOLLOW_MISSED_PROCESSES);
    job->has_missed_processes |= job->following.missed_processes;
    return 1;
}

int export_next_round(struct export_job *job, struct error *err) {
    TRY(catalog_check(job->catalog, err));
    if (!job->follow || job->is_last_round || has_ended(job))
        return 0;
    job->show_progress = NULL;
    if (job->output)
        output_publish(job->output);
    int heard = job->wait_for_commit ? job->wait_for_commit(job->daemon, FOLLOW_PAUSE_MS) : 0;
    if (!job->wait_for_commit || heard < 0)
        g_usleep(1000UL * (heard < 0 ? LAST_WORDS_MS : FOLLOW_PAUSE_MS));
    if (heard < 0)
        table_note(job->report, NOTE_STOPPED,
                   "It stopped following, since the daemon has stopped.");
    job->is_last_round = asked_to_stop || heard < 0;
    if (asked_to_stop && heard >= 0 && job->settle)
        job->settle(err); /* if this fails, only the last moments are missing */
    return take_step(job, err);
}

bool export_drops(const struct process *process) {
    return process->is_spent && process != process->catalog->processes->pdata[0];
}

void export_drop_spent(struct export_job *job,
                       void (*release)(void *data, const GPtrArray *dropped), void *data) {
    GPtrArray *all = job->catalog->processes;
    g_autoptr(GPtrArray) dropped = g_ptr_array_new();
    POINTERS_FOR_EACH(struct process, process, all)
        if (export_drops(process))
            g_ptr_array_add(dropped, process);
    if (dropped->len > 0) {
        release(data, dropped);
        count_runs(job, dropped);
        struct catalog of_dropped = *job->catalog;
        of_dropped.processes = dropped;
        warnings_keep(&of_dropped, &job->of_dropped, job->report);
    }
    catalog_drop_spent(job->catalog, all->len ? all->pdata[0] : NULL);
}

static bool output_has_failed(void *output) {
    return ((struct output *)output)->failure;
}

static int open_output(struct output **out, const struct exporter *exporter, const char *path,
                       struct error *err) {
    if (!path && (exporter->needs_a_file || (exporter->is_binary && isatty(STDOUT_FILENO))))
        return error_set(err, -EINVAL, "export --format %s needs a file: -o FILE", exporter->name);
    bool gzip = exporter->is_always_gzipped || (path && g_str_has_suffix(path, ".gz"));
    TRY(output_new(out, path, gzip, err));
    if (exporter->needs_a_file && (gzip || !(*out)->draft_path))
        return error_set(err, -EINVAL, "export --format %s needs a plain file, not %s",
                         exporter->name, path);
    return 0;
}

void export_write_to(struct export_job *job, struct output *output) {
    job->output = output;
    job->catalog->status.interrupted = output_has_failed;
    job->catalog->status.interrupted_data = output;
}

/* The flag that was given to have the exporter deliver by itself, or NULL. */
static const char *delivering_flag(const struct exporter *exporter, const struct export_job *job) {
    for (size_t i = 0; i < G_N_ELEMENTS(exporter->delivery_flags); i++)
        if (exporter->delivery_flags[i] && export_flag(job, exporter->delivery_flags[i]))
            return exporter->delivery_flags[i];
    return NULL;
}

static int write_and_report(const struct exporter *exporter, struct export_job *job,
                            struct error *err) {
    warnings_title(job->catalog, job->report);
    if (job->follow) {
        job->following = follow_start(job->catalog, false);
        job->following.keeps_processes = true;
        wait_for_names(job);
    }
    int result = exporter->write(job, err);
    if (job->follow) {
        count_runs(job, job->catalog->processes);
        warnings_title_with(job->catalog, job->of_dropped, job->report);
    }
    warnings_add_with(job->catalog, job->of_dropped,
                      (struct warning_rules){.inexact_after = (1 << LOSS_KINDS) - 1}, job->report);
    return result < 0 ? result : catalog_check(job->catalog, err);
}

static int run_job(const struct exporter *exporter, const char *path, struct export_job *job,
                   struct error *err) {
    const char *delivering = delivering_flag(exporter, job);
    if (delivering && path)
        return error_set(err, -EINVAL, "--%s writes no file, so it takes no --output", delivering);
    if (!exporter->delivers_itself && !delivering) {
        TRY(open_output(&job->output, exporter, path, err));
        export_write_to(job, job->output);
    }
    if (job->follow)
        stop_gently_on_signals();
    int result = exporter_keeps_place(exporter, job->follow) ? exporter->write(job, err)
                                                             : write_and_report(exporter, job, err);
    if (!job->output || !job->output->failure)
        TRY(result);
    return job->output ? output_finish(job->output, err) : 0;
}

int export_run(const struct exporter *exporter, struct database *database,
               const struct filter *filter, const char *path, struct export_job job,
               struct error *err) {
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    struct filter whole = *filter;
    whole.all_runs |= exporter_keeps_place(exporter, job.follow);
    TRY(catalog_new(&catalog, database, &whole, err));
    if (catalog->runs->len == 0 && !exporter_keeps_place(exporter, job.follow))
        return error_set(err, -ENOENT, "there is nothing to export: no run %s",
                         catalog->newest_run ? "matches the filters" : "has been recorded");
    g_autoptr(GHashTable) runs_read = map_new(NULL);
    job.runs_read = runs_read;
    job.catalog = job.following.catalog = catalog;
    int result = run_job(exporter, path, &job, err);
    output_free(job.output);
    return result;
}
