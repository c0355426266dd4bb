"""intervals.py filters|retention|snapshots SEED...: holds every reader to the model."""
import json
import re
import sqlite3
import subprocess
import sys
from collections import Counter, defaultdict
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from time import sleep
from typing import Any, Iterable, Iterator

import interval_model as model
from interval_model import Event, Interval

STEPS, PATIENCE_S = 450, 100
ROW_KINDS = {"span": "span", "frames": "frame", "waiting for": "wait", "holding": "hold"}
TRACY_VIEWER = Path(__file__).parent / "../export/tracy_viewer.py"


def run(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout


def profctl(*arguments: str) -> str:
    return run("profctl", *arguments)


def rows(*arguments: str) -> list[dict[str, Any]]:
    return json.loads(profctl(*arguments, "--format", "json"))["rows"]


def tail(*arguments: str) -> list[dict[str, Any]]:
    lines = profctl("tail", *arguments, "--format", "json").splitlines()
    return [json.loads(line) for line in lines]


def assert_same(what: str, given: Iterable[Any], expected: Iterable[Any]) -> None:
    ours, theirs = Counter(given), Counter(expected)
    assert ours == theirs, f"{what} adds {list(ours - theirs)} and lacks {list(theirs - ours)}"


@contextmanager
def daemon(store: str) -> Iterator[None]:
    with subprocess.Popen(["profd", "--db", store, "--ready-fd", "1"],
                          stdout=subprocess.PIPE) as profd:
        try:
            assert profd.stdout.read(5) == b"ready"
            yield
        finally:
            profd.terminate()


def play(program: subprocess.Popen, script: list[Event]) -> None:
    for e in script + [Event(0, "sync", 0, "-")]:
        print(e.thread, e.kind, e.step, e.name, e.number, file=program.stdin, flush=True)
    assert program.stdout.readline() == "synced\n"


def start_program() -> subprocess.Popen:
    return subprocess.Popen(["scripted"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def add_times(store: str, script: list[Event]) -> list[Event]:
    """The times are all that the model takes from the store."""
    stored = tail("--db", store, "--kind", "frame,lock,span,flow,allocation")
    assert [(row["thread"], row["kind"], row["name"]) for row in stored] == \
        [(f"t{event.thread}", event.kind, event.name) for event in script]
    return [replace(event, time=row["time_ns"], duration=row.get("duration_ns") or 0)
            for event, row in zip(script, stored)]


def time_near(events: list[Event], index: int) -> int:
    """Far from any event, since a span's duration and its begin's time are rounded apart."""
    before, after = max(zip(events[index:index + 20], events[index + 1:]),
                        key=lambda pair: pair[1].time - pair[0].time)
    return (before.time + after.time) // 2


@dataclass
class Reading:
    """A store under one set of filters."""
    store: str
    everything: list[Event]
    deleted: range = range(0)  # of times
    since: int = 0
    until: int = 0
    thread: int | None = None

    def __post_init__(self) -> None:
        self.flags = ["--db", self.store]
        if self.until:
            self.flags += ["--since", f"{self.since}ns", "--until", f"{self.until}ns"]
        if self.thread is not None:
            self.flags += ["--thread", f"t{self.thread}"]
        process = rows("processes", "--db", self.store)[0]
        self.process_start = process["start_ns"]
        self.process_end = self.process_start + process["duration_ns"]
        self.end = self.until or self.process_end
        self.kept = [event for event in self.everything if event.time not in self.deleted]
        self.events = [event for event in self.kept if event.time <= self.end]
        self.frames = self.pick(model.frames(self.events, self.end, self.deleted.start))
        self.whole_frames = [frame for frame in self.frames if not frame.is_open]
        self.spans = self.pick(model.spans(self.events, self.end))
        self.locks = self.pick(model.locks(self.events, self.end))
        self.flows = [flow for flow in self.pick(model.flows(self.events))
                      if flow.start >= self.since]

    def pick(self, intervals: list[Interval]) -> list[Interval]:
        return [i for i in intervals if i.end >= self.since and self.thread in (None, i.thread)]

    def clipped(self, intervals: list[Interval]) -> list[Interval]:
        return [replace(i, start=max(i.start, self.since)) for i in intervals]


def times(intervals: Iterable[Interval]) -> list[tuple[str, int, int]]:
    return [(i.name, i.start, i.end) for i in intervals]


def times_in(answer: Iterable[dict[str, Any]]) -> list[tuple[str, int, int]]:
    return [(row["name"], row["start_ns"], row["start_ns"] + row["duration_ns"]) for row in answer]


def check_questions(r: Reading) -> None:
    frames = rows("frames", "--by", "frame", *r.flags)
    assert_same("frames", times_in(row for row in frames if row["number"]), times(r.whole_frames))
    marks = [e for e in reversed(r.everything) if e.kind == "frame" and e.step == model.MARK]
    first_frames = [Interval("marks", e.name, e.thread, r.process_start, e.time)
                    for e in {mark.name: mark for mark in marks}.values()
                    if e.time <= r.end and (not r.deleted or e.time < r.deleted.start)]
    assert_same("frame 0", times_in(row for row in frames if not row["number"]),
                times(r.pick(first_frames)))

    sums = Counter()
    for interval in r.clipped(r.locks):
        sums[interval.name, interval.kind] += interval.end - interval.start
    for view in "lock", "holder", "thread":
        given = Counter()
        for row in rows("locks", "--by", view, *r.flags):
            given.update({(row["name"], kind): row[f"{kind}_ns"] for kind in ("wait", "hold")})
        assert_same(f"locks by {view}", (+given).items(), (+sums).items())

    flows = rows("flows", "--by", "flow", *r.flags)
    assert_same("flows", times_in(row for row in flows if row["duration_ns"]), times(r.flows))
    if not r.since and r.thread is None:
        assert_same("memory",
                    [(row["name"], row["live_bytes"]) for row in rows("memory", *r.flags)],
                    {pool: size for pool, _, size in model.live_bytes(r.events)}.items())


def check_sql(r: Reading) -> None:
    """SQL gives whole spans, even those that end after the range."""
    spans = r.pick(model.spans(r.kept, r.process_end))
    assert_same("SQL", times_in(rows("sql", "SELECT * FROM spans", *r.flags)),
                times(span for span in spans if span.start <= r.end))


def check_stream(r: Reading) -> None:
    timed = {"frame": [], "span": []}
    for row in tail("--kind", "frame,span", *r.flags):
        if row.get("duration_ns") is not None:
            timed[row["kind"]].append(
                (row["name"], row["time_ns"] - row["duration_ns"], row["time_ns"]))
    assert_same("tail's spans", timed["span"], times(s for s in r.spans if not s.is_open))
    # A stream need not time a frame that started before it did, but may not time one wrongly.
    assert_same("tail's frames", timed["frame"],
                [frame for frame in times(r.whole_frames)
                 if frame[1] >= r.since or frame in timed["frame"]])


def check_chrome(r: Reading) -> None:
    names, begun, flow_starts, slices, levels, flows = {}, {}, {}, [], [], []
    events = json.loads(profctl("export", "--format", "chrome", *r.flags))["traceEvents"]
    for event in sorted(events, key=lambda event: event["ts"]):
        phase, row, time = event["ph"], event["tid"], round(event["ts"] * 1000)
        if phase == "M" and event["name"] == "thread_name":
            names[row] = event["args"]["name"]
        elif phase == "B":
            assert row not in begun, f"slices overlap on {names[row]}"
            begun[row] = time
        elif phase == "E":
            kind, name = names[row].split(": ")
            slices.append((ROW_KINDS[kind], name, begun.pop(row), time))
        elif phase == "C" and event["name"].startswith("memory: "):
            levels.append((event["name"].split()[1], time, event["args"]["value"]))
        elif phase == "s" and r.thread is None:
            assert event["id"] not in flow_starts, "two flows under way have one id"
            flow_starts[event["id"]] = time
        elif phase == "f" and event["id"] in flow_starts:
            flows.append((flow_starts.pop(event["id"]), time))
    intervals = r.clipped([replace(f, kind="frame") for f in r.frames] + r.spans + r.locks)
    assert_same("the export", slices, [(i.kind, i.name, i.start, i.end) for i in intervals])
    assert_same("exported memory", levels,
                [level for level in model.live_bytes(r.events) if level[1] >= r.since])
    if r.thread is None:
        assert_same("exported flows", flows, [(flow.start, flow.end) for flow in r.flows])


def check_perfetto(r: Reading) -> None:
    profctl("export", "--format", "perfetto", "-o", "trace", *r.flags)
    profctl("import", "trace", "-o", copy := f"copy-of-{r.store}")
    given = [row["duration_ns"] for row in rows("flows", "--by", "flow", "--db", copy)]
    assert not Counter(flow.end - flow.start for flow in r.flows) - Counter(given)


def check_tracy(r: Reading) -> None:
    with subprocess.Popen(["profctl", "export", "--format", "tracy", "--port", "0", *r.flags],
                          stderr=subprocess.PIPE, text=True) as server:
        try:
            port = re.search(r"port (\d+)", server.stderr.readline())[1]
            seen = subprocess.check_output([sys.executable, TRACY_VIEWER, "127.0.0.1", port, "82"],
                                           text=True, timeout=PATIENCE_S)
        finally:
            server.kill()
    steps = defaultdict(list)
    for kind, *fields in (line.split("\t") for line in seen.splitlines()):
        if kind == "frame" and fields[1] != "mark":
            steps[fields[0]].append(int(fields[2]) + r.since)
    assert_same("Tracy's frames",
                [(name.split()[0], start, end) for name, edges in steps.items()
                 for start, end in zip(edges[::2], edges[1::2])],
                times(frame for frame in r.clipped(r.frames) if frame.kind == "pairs"))


def check_readers(r: Reading) -> None:
    print(*r.flags, file=sys.stderr)
    assert r.whole_frames and r.spans and r.locks and (r.flows or r.until)
    for check in check_questions, check_sql, check_stream, check_chrome, check_tracy:
        check(r)


def check_filters(seed: int, store: str) -> None:
    script = model.make_script(seed, STEPS)
    with daemon(store):
        for what in ["--frames"], []:
            profctl("watch", *what, "--zone", "*", "--over", "1ns", "--every", "1ns")
        with start_program() as program:
            play(program, script)
        profctl("runs")
    events = add_times(store, script)
    whole = Reading(store, events)
    assert_same("the watches", times_in(rows("misses", "--db", store)),
                times(whole.whole_frames + [span for span in whole.spans if not span.is_open]))
    check_perfetto(whole)
    check_readers(whole)
    check_readers(Reading(store, events, since=time_near(events, STEPS // 3),
                          until=time_near(events, 2 * STEPS // 3)))
    check_readers(Reading(store, events, thread=seed % model.THREADS))


def record_in_parts(script: list[Event], size: int, store: str) -> list[Event]:
    """Each part of the script gets a window of its own, since the daemon is restarted."""
    with ExitStack() as stack:
        for first in range(0, STEPS, size):
            with daemon(store):
                if not first:
                    program = stack.enter_context(start_program())
                play(program, script[first:first + size])
                # The program finds the new daemon at one of its next events.
                while not rows("messages", "--all", "--grep", f"part{first}"):
                    play(program, [Event(0, "message", 0, f"part{first}")])
                    sleep(0.05)
                if first + size == STEPS:
                    stack.close()
                    profctl("runs")
    return add_times(store, script)


def check_snapshots(seed: int, store: str) -> None:
    events = record_in_parts(model.make_script(seed, STEPS), STEPS // 5, store)
    with daemon(store):
        while not (first := run("sqlite3", "-cmd", ".timeout 10000", store,
                                "SELECT min(time_ns) - (SELECT start_ns FROM run)"
                                " FROM tracker_snapshot").strip()):
            sleep(0.05)
    since = time_near(events, STEPS // 2)
    assert int(first) < since
    check_readers(Reading(store, events, since=since, until=time_near(events, STEPS - 30)))


def check_retention(seed: int, store: str) -> None:
    third = STEPS // 3
    events = record_in_parts(model.make_script(seed, STEPS), third, store)
    with closing(sqlite3.connect(store)) as database:
        windows = database.execute("SELECT id FROM window ORDER BY id").fetchall()
    assert len(windows) == 3, windows
    which = seed % 2
    subprocess.run(["coarsen", store, str(windows[which][0])], check=True)
    deleted = range(events[which * third].time, events[(which + 1) * third].time)
    check_readers(Reading(store, events, deleted))


if __name__ == "__main__":
    checks = {"filters": check_filters, "retention": check_retention, "snapshots": check_snapshots}
    for word in sys.argv[2:]:
        checks[sys.argv[1]](int(word), f"{word}.db")
