#include "store/db/schema.h"

/* Times in the tables are ns of CLOCK_MONOTONIC; the views count from the run's start. */
static const char tables[] =
    /* One row. The id tells this store from every other. is_recording is 1 unless a daemon with
     * caps made the store: a user made it, and means to keep all of it. */
    "CREATE TABLE store (id INTEGER NOT NULL, watched_chunk INTEGER NOT NULL DEFAULT 0,"
    "  is_recording INTEGER NOT NULL DEFAULT 1);"
    "INSERT INTO store (id) VALUES (random());"

    /* AUTOINCREMENT, so that a number is never used again after a deletion. A recording is the
     * first run of one `record --repeat`. Before forgotten_ns, whole processes may be missing. */
    "CREATE TABLE run (id INTEGER PRIMARY KEY AUTOINCREMENT, token INTEGER NOT NULL UNIQUE,"
    "  name TEXT NOT NULL DEFAULT '', command TEXT NOT NULL, start_ns INTEGER NOT NULL,"
    "  start_unix_ns INTEGER NOT NULL, recorded INTEGER NOT NULL, recording INTEGER, pid INTEGER,"
    "  end_ns INTEGER, exit_status INTEGER, signal INTEGER, pinned INTEGER NOT NULL DEFAULT 0,"
    "  forgotten_ns INTEGER NOT NULL DEFAULT 0);"
    "CREATE INDEX run_by_age ON run (start_unix_ns);"

    /* A process's run is 0 while it is being imported, and -1 while it is being removed. */
    "CREATE TABLE process (id INTEGER PRIMARY KEY AUTOINCREMENT, run INTEGER NOT NULL,"
    "  arena INTEGER UNIQUE, uid INTEGER, pid INTEGER NOT NULL, inner_pid INTEGER NOT NULL,"
    "  name TEXT NOT NULL, command TEXT NOT NULL, clock TEXT NOT NULL,"
    "  zone_cost_ns INTEGER NOT NULL, min_duration_ns INTEGER NOT NULL,"
    "  start_ns INTEGER NOT NULL, end_ns INTEGER NOT NULL, reset_ns INTEGER NOT NULL DEFAULT 0,"
    "  state TEXT NOT NULL, cause TEXT NOT NULL DEFAULT '', zones INTEGER NOT NULL DEFAULT 0,"
    "  clock_steps INTEGER NOT NULL DEFAULT 0,"
    "  summarised_chunk INTEGER NOT NULL DEFAULT 0, windows INTEGER NOT NULL DEFAULT 0,"
    "  unsummarised_bytes INTEGER NOT NULL DEFAULT 0, labels TEXT NOT NULL DEFAULT '');"
    "CREATE INDEX process_by_run ON process (run);"
    "CREATE INDEX process_running ON process (id) WHERE state = '" PROCESS_RUNNING "';"
    "CREATE INDEX process_crashed ON process (run, end_ns) WHERE " PROCESS_HAS_CRASHED ";"
    "CREATE INDEX process_empty ON process (run) WHERE windows = 0;"

    /* The open zones, and the reader's place in the rings, as of the last commit. */
    "CREATE TABLE progress (process INTEGER PRIMARY KEY, snapshot BLOB, reader BLOB);"

    "CREATE TABLE track (process INTEGER, id INTEGER, kind TEXT NOT NULL DEFAULT 'thread',"
    "  tid INTEGER NOT NULL DEFAULT 0, name TEXT NOT NULL DEFAULT '',"
    "  named INTEGER NOT NULL DEFAULT 0, start_ns INTEGER, end_ns INTEGER,"
    "  PRIMARY KEY (process, id)) WITHOUT ROWID;"

    "CREATE TABLE site (process INTEGER, id INTEGER, key INTEGER NOT NULL, name TEXT NOT NULL,"
    "  function TEXT NOT NULL, file TEXT NOT NULL, line INTEGER NOT NULL, color INTEGER NOT NULL,"
    "  category TEXT NOT NULL, unit TEXT NOT NULL, PRIMARY KEY (process, id)) WITHOUT ROWID;"

    /* The frames of samples' stacks, from number `first` on; see trace/stack_frames.h. */
    "CREATE TABLE sample_frame (process INTEGER NOT NULL, first INTEGER NOT NULL,"
    "  data BLOB NOT NULL, PRIMARY KEY (process, first));"

    "CREATE TABLE chunk (id INTEGER PRIMARY KEY AUTOINCREMENT, process INTEGER NOT NULL,"
    "  start_ns INTEGER NOT NULL, end_ns INTEGER NOT NULL, reach_ns INTEGER NOT NULL,"
    "  types INTEGER NOT NULL, data BLOB NOT NULL);"
    "CREATE INDEX chunk_by_process ON chunk (process, id, start_ns, end_ns);"
    "CREATE INDEX chunk_by_time ON chunk (start_ns, id, process, end_ns, reach_ns, types);"

    /* A window summarises the chunks of one process with ids above after_chunk and up to
     * last_chunk. Each level above 0 merges eight windows of the level below. A leaf has no windows
     * below it, and lists the zones that were open at its end. `bytes` is about the size of the
     * window's chunks. `tallies` has its site_stats. See schema.h for `kept` and `held`. */
    "CREATE TABLE window (id INTEGER PRIMARY KEY, process INTEGER NOT NULL, level INTEGER NOT NULL,"
    "  after_chunk INTEGER NOT NULL, last_chunk INTEGER NOT NULL, start_ns INTEGER NOT NULL,"
    "  end_ns INTEGER NOT NULL, thinned INTEGER NOT NULL, leaf INTEGER NOT NULL,"
    "  kept INTEGER NOT NULL, held INTEGER NOT NULL, stored_unix_ns INTEGER NOT NULL,"
    "  bytes INTEGER NOT NULL, tallies BLOB NOT NULL, snapshot BLOB, tree BLOB NOT NULL);"
    "CREATE INDEX window_by_process ON window"
    "  (process, after_chunk, level DESC, last_chunk, start_ns, end_ns, thinned, leaf, kept);"
    "CREATE INDEX window_by_age ON window (held, kept, stored_unix_ns) WHERE leaf;"
    "CREATE INDEX window_spent ON window (held, level, stored_unix_ns) WHERE NOT leaf AND kept = 1;"
    "CREATE INDEX window_trimmed ON window (process, end_ns, start_ns, last_chunk, kept)"
    "  WHERE leaf AND kept < 2;"

    /* The sum of the windows' bytes, for each value of held. */
    "CREATE TABLE usage (held INTEGER PRIMARY KEY, bytes INTEGER NOT NULL);"
    "INSERT INTO usage VALUES (0, 0), (1, 0), (2, 0), (3, 0);"
    "CREATE TRIGGER window_added AFTER INSERT ON window BEGIN"
    "  UPDATE usage SET bytes = bytes + new.bytes WHERE held = new.held; END;"
    "CREATE TRIGGER window_removed AFTER DELETE ON window BEGIN"
    "  UPDATE usage SET bytes = bytes - old.bytes WHERE held = old.held; END;"
    "CREATE TRIGGER window_changed AFTER UPDATE OF bytes, held ON window BEGIN"
    "  UPDATE usage SET bytes = bytes - old.bytes WHERE held = old.held;"
    "  UPDATE usage SET bytes = bytes + new.bytes WHERE held = new.held; END;"

    /* A watch counts the zones or frames that overran, and lists some of them as misses. If a miss
     * has a kept range, every process's events in that range are protected from retention. */
    "CREATE TABLE watch (id INTEGER PRIMARY KEY AUTOINCREMENT, of_frames INTEGER NOT NULL,"
    "  name TEXT NOT NULL, of_process TEXT NOT NULL, over_ns INTEGER NOT NULL,"
    "  keep_ns INTEGER NOT NULL, every_ns INTEGER NOT NULL, configured INTEGER NOT NULL,"
    "  active INTEGER NOT NULL DEFAULT 1, seen INTEGER NOT NULL DEFAULT 0,"
    "  missed INTEGER NOT NULL DEFAULT 0, worst_ns INTEGER NOT NULL DEFAULT 0);"
    "CREATE TABLE miss (id INTEGER PRIMARY KEY AUTOINCREMENT, watch INTEGER NOT NULL,"
    "  process INTEGER NOT NULL, track INTEGER NOT NULL, site INTEGER NOT NULL,"
    "  start_ns INTEGER NOT NULL, duration_ns INTEGER NOT NULL, start_unix_ns INTEGER NOT NULL,"
    "  keep_start_ns INTEGER, keep_end_ns INTEGER);"
    "CREATE INDEX miss_by_process ON miss (process, start_ns);"
    "CREATE INDEX miss_kept ON miss (keep_end_ns) WHERE keep_end_ns IS NOT NULL;"

    "CREATE TABLE total (process INTEGER, site INTEGER, count INTEGER NOT NULL,"
    "  total_ns INTEGER NOT NULL, outermost_ns INTEGER NOT NULL, late INTEGER NOT NULL,"
    "  self_ns INTEGER NOT NULL, min_ns INTEGER, max_ns INTEGER,"
    "  PRIMARY KEY (process, site)) WITHOUT ROWID;"

    /* A pending loss has been counted in the arena, by a thread that has had no room yet to write
     * its RECORD_LOSS. */
    "CREATE TABLE loss (process INTEGER NOT NULL, pending INTEGER NOT NULL, track INTEGER NOT NULL,"
    "  kind TEXT NOT NULL, start_ns INTEGER NOT NULL, end_ns INTEGER NOT NULL,"
    "  count INTEGER NOT NULL);"
    "CREATE INDEX loss_by_process ON loss (process, pending);"

    "CREATE TABLE mistake (process INTEGER, site INTEGER, kind INTEGER, count INTEGER NOT NULL,"
    "  PRIMARY KEY (process, site, kind)) WITHOUT ROWID;";

static const char views[] =
    "CREATE VIEW runs AS SELECT r.id AS run, r.name, r.command, r.start_unix_ns,"
    "  max(ifnull(r.end_ns, r.start_ns), ifnull(max(p.end_ns), 0)) - r.start_ns AS duration_ns,"
    "  r.exit_status, r.signal, count(p.id) AS processes, ifnull(sum(p.zones), 0) AS zones,"
    "  ifnull(sum((SELECT sum(count) FROM loss WHERE process = p.id)), 0) AS lost,"
    "  ifnull(r.recording, r.id) AS recording, r.pinned"
    "  FROM run r LEFT JOIN process p ON p.run = r.id GROUP BY r.id;"

    "CREATE VIEW processes AS SELECT p.run, p.id AS process_key, p.pid, p.inner_pid, p.uid, p.name,"
    "  p.command, p.start_ns - r.start_ns AS start_ns, p.end_ns - r.start_ns AS end_ns, p.state,"
    "  p.cause, p.clock, p.clock_steps, p.zones,"
    "  ifnull((SELECT sum(count) FROM loss WHERE process = p.id), 0) AS lost, p.labels"
    "  FROM process p JOIN run r ON r.id = p.run;"

    "CREATE VIEW threads AS SELECT p.run, p.id AS process_key, p.pid, t.id AS thread_key, t.tid,"
    "  t.name, t.kind, t.start_ns - r.start_ns AS start_ns, t.end_ns - r.start_ns AS end_ns"
    "  FROM track t JOIN process p ON p.id = t.process JOIN run r ON r.id = p.run"
    "  WHERE t.kind IN ('thread', 'fiber') OR t.kind = 'sampled'"
    "  AND (t.process, t.tid) NOT IN (SELECT process, tid FROM track WHERE kind = 'thread');"

    "CREATE VIEW sites AS SELECT p.run, p.id AS process_key, p.pid, s.id AS site_key, s.name,"
    "  s.function, s.file, s.line, s.category, s.color, s.unit"
    "  FROM site s JOIN process p ON p.id = s.process WHERE p.run > 0;"

    "CREATE VIEW losses AS SELECT p.run, p.id AS process_key, p.pid, l.track AS thread_key, t.tid,"
    "  l.kind, l.start_ns - r.start_ns AS start_ns, l.end_ns - r.start_ns AS end_ns, l.count"
    "  FROM loss l JOIN process p ON p.id = l.process JOIN run r ON r.id = p.run"
    "  LEFT JOIN track t ON t.process = l.process AND t.id = l.track;";

const struct schema_addition schema_additions[] = {
    /* All events of these types that the chunk with this id has; see trace/extract.h. */
    {"TABLE", "extract",
     "(process INTEGER NOT NULL, id INTEGER NOT NULL, types INTEGER NOT NULL, data BLOB NOT NULL,"
     "  PRIMARY KEY (process, id))"},
    /* Made-up events, as an extract, that leave the trackers of these types as the process's events
     * up to time_ns did. No chunk after last_chunk was read for it. It is not whole if retention
     * had taken some of those events. */
    {"TABLE", "tracker_snapshot",
     "(id INTEGER PRIMARY KEY, process INTEGER NOT NULL, time_ns INTEGER NOT NULL,"
     "  last_chunk INTEGER NOT NULL, types INTEGER NOT NULL, whole INTEGER NOT NULL,"
     "  data BLOB NOT NULL, UNIQUE (process, time_ns))"},

    /* The zones that ended in the window with this id, in buckets of 2^level ns; see
     * trace/outline_codec.c. None of its boxes starts before reach_ns. */
    {"TABLE", "outline",
     "(process INTEGER NOT NULL, id INTEGER NOT NULL, level INTEGER NOT NULL,"
     "  reach_ns INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (process, id))"},

    /* The tracks other than those of zones; see store/outlines/slice_outlines.h. */
    {"TABLE", "slice_outline",
     "(id INTEGER PRIMARY KEY, process INTEGER NOT NULL, series INTEGER NOT NULL,"
     "  types INTEGER NOT NULL, tier INTEGER NOT NULL, start_ns INTEGER NOT NULL,"
     "  end_ns INTEGER NOT NULL, last_chunk INTEGER NOT NULL, level INTEGER NOT NULL,"
     "  cost INTEGER NOT NULL, state BLOB, tracks BLOB, boxes BLOB, plotted BLOB,"
     "  UNIQUE (process, series, tier, end_ns), UNIQUE (process, end_ns, series, tier))"},

    /* When a site's calls first and last stopped being recorded, and when they last resumed. The
     * start is 0 if the site was off at its first use, and NULL if only a resumption has come. */
    {"TABLE", "gap",
     "(process INTEGER, site INTEGER, start_ns INTEGER, stopped_ns INTEGER NOT NULL DEFAULT 0,"
     "  resumed_ns INTEGER NOT NULL DEFAULT 0, dropped INTEGER NOT NULL DEFAULT 0,"
     "  PRIMARY KEY (process, site)) WITHOUT ROWID"},
    {"VIEW", "untraced",
     "AS SELECT p.run, p.id AS process_key, p.pid, s.id AS site_key, s.name, s.file, s.line,"
     "  iif(dropped, 'budget', 'rule') AS cause,"
     "  max(g.start_ns, p.start_ns) - r.start_ns AS start_ns, " GAP_END " - r.start_ns AS end_ns"
     "  FROM gap g JOIN process p ON p.id = g.process JOIN run r ON r.id = p.run"
     "  JOIN site s ON s.process = g.process AND s.id = g.site WHERE g.start_ns IS NOT NULL"},
    {"VIEW", "zone_totals",
     "AS " SELECT_ZONE_TOTALS(
         "EXISTS (SELECT 1 FROM gap g"
         " WHERE g.process = total.process AND g.site = total.site AND dropped)")},

    /* See struct process_cost. */
    {"TABLE", "cost",
     "(process INTEGER PRIMARY KEY, zone_ps INTEGER NOT NULL, extra_ns INTEGER NOT NULL,"
     "  ring_wait_ns INTEGER NOT NULL, traces_functions INTEGER NOT NULL)"},

    /* A row has some of events' call stacks, or the frames at some of their sites; see
     * trace/stack_codec.h. */
    {"TABLE", "stack",
     "(id INTEGER PRIMARY KEY, process INTEGER NOT NULL, has_frames INTEGER NOT NULL,"
     "  data BLOB NOT NULL, UNIQUE (process, id))"},

    /* See store/write/zone_series.h. */
    {"TABLE", "zone_series",
     "(uid INTEGER, program TEXT, service TEXT, zone TEXT, used_unix_s INTEGER NOT NULL,"
     "  data BLOB NOT NULL, PRIMARY KEY (uid, program, service, zone)) WITHOUT ROWID"},

    /* The --where of the watch with this id, a condition on each line. */
    {"TABLE", "watch_condition", "(id INTEGER PRIMARY KEY, conditions TEXT NOT NULL)"},

    /* The machine slept during the run. Its times from time_ns on have dates later by slept_ns. */
    {"TABLE", "suspend",
     "(run INTEGER, time_ns INTEGER, slept_ns INTEGER NOT NULL, PRIMARY KEY (run, time_ns))"
     "  WITHOUT ROWID"},
    {0},
};

void schema_create(struct database *database) {
    g_autoptr(GString) additions = g_string_new(NULL);
    for (const struct schema_addition *added = schema_additions; added->name; added++)
        g_string_append_printf(additions, "CREATE %s %s %s;", added->type, added->name,
                               added->definition);
    g_autofree char *script = g_strdup_printf(
        /* auto_vacuum can be chosen only before the first table, and before WAL mode. It is
         * inside the transaction so that a kill leaves an empty file, not half a store. */
        "PRAGMA synchronous = OFF; BEGIN; PRAGMA auto_vacuum = INCREMENTAL;"
        "PRAGMA application_id = %d; PRAGMA user_version = %d; %s %s %s COMMIT;"
        "PRAGMA synchronous = NORMAL",
        STORE_APPLICATION_ID, STORE_VERSION, tables, views, additions->str);
    database_run_script(database, script);
}
