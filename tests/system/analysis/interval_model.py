"""Random scripts for `scripted`, and a naive account of their intervals, from the manual alone."""
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

MARK, START, FINISH = range(3)
FLOW_START, FLOW_PASS, FLOW_FINISH = range(3)
WAITING, ACQUIRED, FAILED, RELEASED, SHARED = range(5)
BEGIN, END = range(2)  # of a span or an allocation
THREADS = 4


@dataclass(frozen=True)
class Event:
    thread: int
    kind: str
    step: int
    name: str
    number: int = 0  # an address, which is also a block's size, or an id
    time: int = 0
    duration: int = 0  # that the end of a span carries


@dataclass(frozen=True)
class Interval:
    kind: str
    name: str
    thread: int  # that --thread picks it by
    start: int
    end: int
    is_open: bool = False


def make_script(seed: int, length: int) -> list[Event]:
    """Steps are drawn blindly from few names and ids, so they overlap, cross threads and clash."""
    draw = random.Random(seed)
    spans: list[Event] = []
    script: list[Event] = []
    for index in range(length):
        thread, number = draw.randrange(THREADS), draw.randint(1, 3)
        kind = draw.choice(["frame", "frame", "lock", "lock", "span", "flow", "allocation"])
        if kind == "frame":
            step = draw.choice([MARK, START, START, FINISH, FINISH])
            event = Event(thread, kind, step, draw.choice(["audio", "video"]))
        elif kind == "lock":
            step = draw.choice([WAITING, WAITING, ACQUIRED, ACQUIRED, FAILED] + [RELEASED] * 3)
            shared = SHARED if number == 1 and draw.random() < 0.7 else 0
            event = Event(thread, kind, step | shared, f"lock{number}", number)
        elif kind == "flow":
            step = draw.choice([FLOW_START, FLOW_START, FLOW_PASS] + [FLOW_FINISH] * 3)
            name = draw.choice(["up", "down"] + ["receive"] * (step != FLOW_START))
            event = Event(thread, kind, step, name, number % 2)
        elif kind == "allocation":
            event = Event(thread, kind, draw.choice([BEGIN, END]), draw.choice("pq"), 16 * number)
        elif spans and draw.random() < 0.45:
            event = replace(spans.pop(draw.randrange(len(spans))), thread=thread, step=END)
        else:
            spans.append(event := Event(thread, kind, BEGIN, draw.choice(["get", "put"]), index))
        script.append(event)
    return script


def frames(events: list[Event], end: int, gap: int) -> list[Interval]:
    """@gap is a time at which retention has deleted events."""
    found, marks, started = [], {}, defaultdict(list)
    for event in (event for event in events if event.kind == "frame"):
        waiting, first = started[event.name], None
        own = [start for start in waiting if start.thread == event.thread]
        if event.step == MARK:
            first, marks[event.name] = marks.get(event.name), event
        elif event.step == START:
            started[event.name] = [start for start in waiting if start not in own] + [event]
        elif waiting:
            waiting.remove(first := (own or waiting)[0])
        if first and not first.time < gap < event.time:
            kind = "marks" if event.step == MARK else "pairs"
            found.append(Interval(kind, event.name, event.thread, first.time, event.time))
    return found + [Interval("pairs", start.name, start.thread, start.time, end, True)
                    for waiting in started.values() for start in waiting]


def spans(events: list[Event], end: int) -> list[Interval]:
    last = {event.number: event for event in events if event.kind == "span"}
    return [Interval("span", e.name, e.thread, e.time - e.duration, e.time) if e.step == END
            else Interval("span", e.name, e.thread, e.time, end, True) for e in last.values()]


def locks(events: list[Event], end: int) -> list[Interval]:
    found, waits, holds, due = [], {}, {}, Counter()

    def close(kind: str, starts: dict, key: tuple[str, int], time: int) -> None:
        if key in starts:
            found.append(Interval(kind, *key, starts.pop(key).time, time, time == end))

    for event in (event for event in events if event.kind == "lock"):
        key, step, shared = (event.name, event.thread), event.step & ~SHARED, event.step & SHARED
        holders = [other for other in holds if other[0] == event.name]
        exclusive = [other for other in holders if not holds[other].step & SHARED]
        if step == WAITING:
            waits[key] = event
        elif step != RELEASED:
            close("wait", waits, key, event.time)
        if step == ACQUIRED:
            due[key] = due[key] + 1 if key in holds else 1
            if key not in holds or (not shared and not exclusive):
                for other in exclusive if shared else holders:
                    close("hold", holds, other, event.time)
                holds[key] = event
        elif step == RELEASED and (due[key] or exclusive):
            key = key if due[key] else exclusive[0]
            due[key] -= 1
            if not due[key]:
                close("hold", holds, key, event.time)
    for kind, starts in ("wait", waits), ("hold", holds):
        for key in list(starts):
            close(kind, starts, key, end)
    return found


def flows(events: list[Event]) -> list[Interval]:
    """The finished ones."""
    found, under_way, names = [], [], set()
    for event in (event for event in events if event.kind == "flow"):
        fitting = [start for start in under_way if start.number == event.number
                   and (start.name == event.name or event.name not in names)]
        if event.step == FLOW_START:
            under_way.append(event)
            names.add(event.name)
        elif event.step == FLOW_FINISH and fitting:
            under_way.remove(start := fitting[0])
            found.append(Interval("flow", start.name, start.thread, start.time, event.time))
    return found


def live_bytes(events: list[Event]) -> list[tuple[str, int, int]]:
    """A pool, a time and the pool's size, after each allocation and free."""
    levels, live = [], defaultdict(set)
    for event in (event for event in events if event.kind == "allocation"):
        (live[event.name].add if event.step == BEGIN else live[event.name].discard)(event.number)
        levels.append((event.name, event.time, sum(live[event.name])))
    return levels
