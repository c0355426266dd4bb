"""What a process's tracks other than zones hold, item by item, worked out from the SQL views."""
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from view_server import profctl

sys.path.append(str(Path(__file__).parent / "../analysis"))
import interval_model as model  # noqa: E402

SEVERITIES = ["trace", "debug", "info", "warning", "error", "fatal"]
FLOW_STEP = 8
CPU_STATES = {"blocked": 2, "preempted": 3}
FRAME_STEPS = ["mark", "start", "finish"]
LOCK_STEPS = ["waiting", "acquired", "failed", "released"]

# A track's kind, and its tid or else its name.
TrackName = tuple[str, int | str]


class Item(NamedTuple):
    start: int
    end: int
    label: int | str


@dataclass
class Tracks:
    store: str
    process: dict[str, Any]
    items: dict[TrackName, list[Item]] = field(default_factory=lambda: defaultdict(list))
    values: dict[TrackName, list[tuple[int, float]]] = field(
        default_factory=lambda: defaultdict(list))

    def __post_init__(self) -> None:
        self.end = self.process["end_ns"]
        for add in (self.add_frames, self.add_locks, self.add_spans, self.add_fiber_runs,
                    self.add_stops, self.add_instants, self.add_values):
            add()

    def read(self, view: str, columns: str, order: str = "time_ns") -> list[Any]:
        sql = (f"SELECT {columns} FROM {view} WHERE run = {self.process['run']}"
               f" AND process_key = {self.process['id']} ORDER BY {order}")
        answer = json.loads(profctl("sql", sql, "--db", self.store, "--format", "json"))
        return [tuple(row.values()) for row in answer["rows"]]

    def add_frames(self) -> None:
        events = [model.Event(tid, "frame", FRAME_STEPS.index(step), name, time=time)
                  for tid, step, name, time in self.read("frames", "tid, step, name, time_ns")]
        frames = model.frames(events, self.end, -1)
        for frame in frames + restarted("pairs", frames, events, model.START):
            self.items["frames", frame.name].append(Item(frame.start, frame.end, frame.name))

    def add_locks(self) -> None:
        events = [model.Event(tid, "lock", LOCK_STEPS.index(step) | model.SHARED * shared,
                              str(address), time=time)
                  for tid, step, shared, address, time
                  in self.read("locks", "tid, step, shared, address, time_ns")]
        locks = model.locks(events, self.end)
        for lock in locks + restarted("wait", locks, events, model.WAITING):
            self.items["locks", lock.thread].append(Item(lock.start, lock.end, lock.kind))

    def add_spans(self) -> None:
        for name, start, duration in self.read("spans", "name, start_ns, duration_ns", "start_ns"):
            self.items["spans", "spans"].append(Item(start, start + duration, name))

    def add_fiber_runs(self) -> None:
        running: dict[int, tuple[int, int, str]] = {}
        switches = self.read("fiber_switches", "tid, step, on_tid, name, time_ns")
        leaves = [(fiber, "leave", 0, "", self.end) for fiber in {row[0] for row in switches}]
        for fiber, step, thread, name, time in switches + leaves:
            if step == "enter":
                running[fiber] = thread, time, name
            elif fiber in running:
                thread, start, name = running.pop(fiber)
                for tid in fiber, thread:
                    self.items["fiber_runs", tid].append(Item(start, time, name))

    def add_stops(self) -> None:
        last: dict[int, tuple[str, int]] = {}
        switches = self.read("context_switches", "tid, state, time_ns")
        for tid, state, time in switches + [(row[0], "", self.end) for row in switches]:
            before, start = last.get(tid, ("", 0))
            if state != before:
                last[tid] = state, time
                if before in CPU_STATES:
                    self.items["cpu", tid].append(Item(start, time, CPU_STATES[before]))

    def add_instants(self) -> None:
        for tid, name, time in self.read("samples", "tid, name, time_ns"):
            self.items["samples", tid].append(Item(time, time, name))
        for tid, severity, time in self.read("messages", "tid, severity, time_ns"):
            self.items["events", tid].append(Item(time, time, SEVERITIES.index(severity)))
        for tid, time in self.read("flows", "tid, time_ns"):
            self.items["events", tid].append(Item(time, time, FLOW_STEP))

    def add_values(self) -> None:
        for name, value, time in self.read("plots", "name, value, time_ns"):
            if value is not None:
                self.values["plot", name].append((time, float(value)))
        sizes: dict[tuple[str, int], int] = {}
        live: dict[str, int] = defaultdict(int)
        for pool, step, address, size, time in self.read(
                "allocations", "name, step, address, size_bytes, time_ns"):
            live[pool] -= sizes.pop((pool, address), 0)
            if step == "alloc":
                sizes[pool, address] = size
                live[pool] += size
            self.values["memory", pool].append((time, live[pool]))

    def arrows(self) -> Iterator[tuple[int, int, int, int, str]]:
        """A tid and a time at each end, and the name of the later step."""
        under_way: dict[int, list[list[Any]]] = defaultdict(list)
        names = set()
        for tid, step, number, name, time in self.read("flows", "tid, step, id, name, time_ns"):
            flow = next((flow for flow in under_way[number]
                         if flow[0] == name or name not in names), None)
            if step == "start":
                under_way[number].append([name, tid, time])
                names.add(name)
            elif flow:
                yield flow[1], flow[2], tid, time, name
                flow[1:] = tid, time
                if step == "finish":
                    under_way[number].remove(flow)


def restarted(kind: str, intervals: list[model.Interval], events: list[model.Event],
              step: int) -> list[model.Interval]:
    """No question counts what its thread began again, but the timeline shows it until then."""
    counted = {(each.name, each.start) for each in intervals if each.kind == kind}
    found, last = [], {}
    for event in (event for event in events if event.step & ~model.SHARED == step):
        before = last.get((event.name, event.thread))
        if before is not None and (event.name, before) not in counted:
            found.append(model.Interval(kind, event.name, event.thread, before, event.time))
        last[event.name, event.thread] = event.time
    return found
