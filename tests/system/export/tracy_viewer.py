#!/usr/bin/python3
"""tracy_viewer.py ADDRESS PORT PROTOCOL: plays Tracy's viewer, and prints what it was sent.

It fails on whatever makes the real one stop, crash or misread. A line has a kind and its fields,
with tabs between. Only the lines "joined", one for each process, come before the stream's end.
"""
import ctypes
import socket
import struct
import sys
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Any

PROTOCOLS = (69, 74, 76, 82)
FRAME_BYTES, HISTORY_BYTES, MOST_QUERIES = 256 << 10, 64 << 10, 4096
STRING, THREAD, LOCATION, PLOT, FRAME_SET, FIBER, ADDRESS, SYMBOL = 1, 2, 3, 4, 5, 7, 10, 11
CPU_THREAD, CPU_PROGRAM = 8, -8  # One query asks for both.

# A run of items that are numbered one after another: the first's number in each protocol, then
# for each a method, its fields, and any argument that comes before them.
RUNS: list[tuple[tuple[int, int, int, int], list[Any]]] = [
    ((0, 0, 0, 0), [("zone_note", "", "text"), ("zone_note", "", "name"),
                    ("message", "q0s"), ("message", "q3s"), None, None, ("app_info", "q")]),
    ((10, 10, 10, 10), [("arm_stack", ""), None, ("sample", "qI")]),
    ((15, 15, 15, 19), [("begin", "qQ", False)]),
    ((16, 16, 16, 22), [("begin", "qQ", True)]),
    ((17, 17, 17, 25), [("end", "q")]),
    ((18, 18, 18, 28), [("lock", "IIq", "wait"), ("lock", "IIq", "obtain"), ("release", "Iq"),
                        ("lock", "IIq", "shared wait"), ("lock", "IIq", "shared obtain"),
                        ("release", "IqI"), ("lock_name", "I"),
                        None, ("alloc", "qIQ6s"), None, ("free", "qIQ")]),
    ((43, 45, 45, 55), [("plot", "Qqq"), ("plot", "Qqf"), ("plot", "Qqd")]),
    ((46, 48, 48, 58), [("switch", "qIIBBB3x")]),
    ((50, 52, 53, 63), [("frames_at", "QB"), ("symbol", "IQ")]),
    ((55, 57, 58, 68), [("enter", "qQIi"), ("leave", "qI")]),
    ((57, 59, 60, 73), [("terminate", ""), ("ignore", "")]),
    ((59, 61, 62, 75), [("context", "I")]),
    ((63, 65, 66, 79), [("crash", "qQ"), ("ignore", "I"), ("zone_color", "3s"),
                        ("zone_value", "Q"), ("frame", "qQ", "mark"), ("frame", "qQ", "start"),
                        ("frame", "qQ", "end")]),
    ((71, 73, 74, 87), [("location", "QQQI3s"), ("announce", "IqQB"), ("ignore", "Iq"),
                        ("lock_mark", "IIQ")]),
    ((80, 82, 83, 96), [("stack_frame", "IQI"), ("ignore", "qf"), None, ("ignore", "QQ")]),
    ((90, 92, 93, 106), [("plot_config", "QBBBI")]),
    ((95, 97, 98, 111), [("ignore", "IIII"), ("text", "H", 0), ("text", "H", 1)]),
    ((98, 100, 101, 116), [("pool", "Q"), ("group", "Ii")]),
    ((100, 102, 104, 119), [("name", "QH", STRING), ("name", "QH", THREAD), ("name", "QH", PLOT),
                            None, ("payload", "QH"), None, ("name", "QH", FRAME_SET)]),
    ((108, 110, 112, 127), [("name", "QH", CPU_PROGRAM), ("name", "QH", CPU_THREAD)]),
    ((112, 114, 116, 131), [("name", "QH", FIBER)]),
]
ONLY_IN_69: dict[int, tuple[Any, ...]] = {46: ("switch", "qIIBBB")}
ONLY_IN_82: dict[int, tuple[Any, ...]] = {
    2: ("message", "q0sB"), 3: ("message", "q3sB"), 114: ("text", "B", 2), 115: ("text", "B", 3)}
for form, delta in enumerate("qIH"):
    ONLY_IN_82 |= {12 + form: ("short_sample", "I" + delta, form),
                   19 + form: ("short_begin", delta + "Q", form, False),
                   22 + form: ("short_begin", delta + "Q", form, True),
                   25 + form: ("short_end", delta, form)}


def unbias(form: int, delta: int) -> int:
    return delta + ((1 << 32) + (1 << 16), 1 << 16, 0)[form] if delta >= 0 else delta


@dataclass
class Thread:
    name: tuple[int, int]
    stack: list[dict[str, Any]] = field(default_factory=list)
    time: int = 0
    fiber: "Thread | None" = None
    entered: int = 0
    group: int = 0
    armed: tuple[int, ...] = ()


@dataclass
class Lock:
    location: int
    is_shared: bool
    name: str = ""
    last_obtainer: int = 0
    depth: int = 0
    threads: set[int] = field(default_factory=set)
    states: set[tuple[int, str]] = field(default_factory=set)


class Viewer:
    def __init__(self, address: str, port: int, protocol: int) -> None:
        self.socket = connect(address, port)
        self.socket.sendall(b"TracyPrf" + struct.pack("<I", protocol))
        self.input = self.socket.makefile("rb")
        if (answer := self.input.read(1)) != b"\1":
            sys.exit(f"turned away with {answer[0]}")
        self.is_compact = protocol == 82
        welcome = self.input.read(1170 if protocol >= 76 else 1178)
        self.scale, self.origin = struct.unpack_from("<dq", welcome)
        self.lines: list[tuple[Any, ...]] = [("program", welcome[-1088:].split(b"\0")[0].decode())]
        items = {first[PROTOCOLS.index(protocol)] + offset: item
                 for first, run in RUNS for offset, item in enumerate(run) if item}
        self.items = {number: (getattr(self, "on_" + method), struct.Struct("<" + fields), before)
                      for number, (method, fields, *before)
                      in (items | {69: ONLY_IN_69, 82: ONLY_IN_82}.get(protocol, {})).items()}
        self.answers: dict[tuple[int, int], Any] = {}
        self.merged_by_name: set[tuple[int, str]] = set()
        self.unsent: deque[tuple[int, int]] = deque()
        self.unanswered: set[tuple[int, int]] = set()
        self.location_queue: deque[int] = deque()
        self.references = {"thread": 0, "serial": 0, "sample": 0, "switch": 0}
        self.running: dict[int, tuple[int, int]] = {}  # The thread and its start, by CPU.
        self.threads: dict[tuple[int, int], Thread] = {}
        self.locks: dict[int, Lock] = {}
        self.blocks: dict[tuple[int, int], int] = {}
        self.last_times: dict[Any, int] = defaultdict(int)
        self.frame_steps: dict[int, str] = {}
        self.texts: list[str | None] = [None, None]
        self.stack: tuple[int, ...] = ()
        self.thread_id = self.pool_key = self.address = self.at = 0
        self.data = b""
        self.has_ended = False

    def run(self) -> None:
        lz4, history = ctypes.CDLL("liblz4.so.1"), b""
        inflated = ctypes.create_string_buffer(FRAME_BYTES)
        while not self.has_ended or self.unsent or self.unanswered:
            (size,) = struct.unpack("<I", self.input.read(4))
            length = lz4.LZ4_decompress_safe_usingDict(self.input.read(size), inflated, size,
                                                       FRAME_BYTES, history, len(history))
            assert length > 0, "a frame is damaged, or too large"
            self.data, self.at = ctypes.string_at(inflated, length), 0
            history = (history + self.data)[-HISTORY_BYTES:]
            while self.at < length:
                method, layout, before = self.items[self.data[self.at]]
                fields = layout.unpack_from(self.data, self.at + 1)
                self.at += 1 + layout.size
                method(*before, *fields)
            assert self.at == length, "an item spans two frames"
            queries = []
            while self.unsent and len(self.unanswered) < MOST_QUERIES:
                self.unanswered.add(query := self.unsent.popleft())
                queries.append(struct.pack("<BQI", *query, 0))
            self.socket.sendall(b"".join(queries))
        assert not any(thread.stack for thread in self.threads.values()), "a zone never ends"
        assert sum(kind == LOCATION for kind, _ in self.answers) < 32767, "too many locations"
        assert len(self.threads) < 65536, "too many threads"
        self.socket.sendall(bytes(13))

    def ask(self, kind: int, key: int) -> tuple[int, int]:
        if (kind, key) not in self.answers:
            self.answers[kind, key] = None if key else ""
            if key:
                self.unsent.append((kind, key))
                self.location_queue += [key] if kind == LOCATION else []
        return kind, key

    def answer(self, kind: int, key: int, value: Any) -> None:
        self.unanswered.remove((kind, key))
        self.answers[kind, key] = value

    def take(self, length: int) -> bytes:
        self.at += length
        return self.data[self.at - length:self.at]

    def take_text(self, which: int = 0) -> str:
        text, self.texts[which] = self.texts[which], None
        assert text is not None, "an item lacks its text"
        return text

    def take_stack(self) -> tuple[int, ...]:
        stack, self.stack = self.stack, ()
        assert stack, "an item lacks its stack"
        return stack

    def shown(self, stamp: int) -> int:
        shown = stamp - self.origin if self.scale == 1 else int((stamp - self.origin) * self.scale)
        assert 0 <= shown < 1 << 47, f"the time {shown} cannot be shown"
        return shown

    def advance(self, reference: str, delta: int) -> int:
        self.references[reference] += delta
        return self.shown(self.references[reference])

    def in_order(self, series: Any, moment: int) -> int:
        assert moment >= self.last_times[series], f"{series} goes back in time"
        self.last_times[series] = moment
        return moment

    def thread(self, key: int, kind: int = THREAD) -> Thread:
        if (kind, key) not in self.threads:
            self.threads[kind, key] = Thread(self.ask(kind, key))
        return self.threads[kind, key]

    def current(self) -> Thread:
        thread = self.thread(self.thread_id)
        return thread.fiber or thread

    def zone_time(self, thread: Thread, delta: int) -> int:
        moment = self.advance("thread", delta)
        assert moment >= thread.time, "a thread goes back in time"
        thread.time = moment
        return moment

    def on_ignore(self, *fields: Any) -> None:
        pass

    def on_terminate(self) -> None:
        self.has_ended = True

    def on_context(self, thread: int) -> None:
        self.thread_id, self.references["thread"] = thread, 0

    def on_group(self, thread: int, group: int) -> None:
        self.threads[THREAD, thread].group = group

    def on_text(self, form: int, length: int) -> None:
        assert self.texts[form % 2] is None, "a text was not used"
        self.texts[form % 2] = self.take(length + 256 * (self.is_compact and form < 2)).decode()

    def on_name(self, kind: int, key: int, length: int) -> None:
        name = self.take(length).decode()
        if kind in (PLOT, FRAME_SET):
            assert (kind, name) not in self.merged_by_name, f"two would be merged as {name}"
            self.merged_by_name.add((kind, name))
        self.answer(kind, key, name)

    def on_location(self, name: int, function: int, file: int, line: int, color: bytes) -> None:
        self.answer(LOCATION, self.location_queue.popleft(),
                    (self.ask(STRING, name or function), self.ask(STRING, file), line, color))

    def on_payload(self, _: int, length: int) -> None:
        self.stack = struct.unpack(f"<{length // 8}Q", self.take(length))
        for address in self.stack:
            self.ask(ADDRESS, address)

    def on_frames_at(self, address: int, count: int) -> None:
        self.take_text()
        self.address = address
        self.answer(ADDRESS, address, [])

    def on_stack_frame(self, line: int, symbol: int, length: int) -> None:
        self.answers[ADDRESS, self.address].append(self.take_text())
        self.take_text(1)
        self.ask(SYMBOL, symbol)

    def on_symbol(self, line: int, symbol: int) -> None:
        self.answer(SYMBOL, symbol, self.take_text())

    def on_arm_stack(self) -> None:
        self.current().armed = self.take_stack()

    def on_begin(self, has_stack: bool, delta: int, location: int) -> None:
        thread = self.current()
        assert has_stack == bool(thread.armed)
        thread.stack.append({"start": self.zone_time(thread, delta), "stack": thread.armed,
                             "location": self.ask(LOCATION, location)})
        thread.armed = ()

    def on_end(self, delta: int) -> None:
        thread = self.current()
        zone = thread.stack.pop()
        self.lines.append(("zone", thread.name, zone.get("name", zone["location"]), zone["start"],
                           self.zone_time(thread, delta) - zone["start"], len(thread.stack),
                           zone.get("text", ""), zone.get("value", ""), zone.get("color", ""),
                           list(zone["stack"])))

    def on_short_begin(self, form: int, has_stack: bool, delta: int, location: int) -> None:
        self.on_begin(has_stack, unbias(form, delta), location)

    def on_short_end(self, form: int, delta: int) -> None:
        self.on_end(unbias(form, delta))

    def on_zone_note(self, key: str) -> None:
        zone, text = self.current().stack[-1], self.take_text()
        zone[key] = zone[key] + "\n" + text if key == "text" and key in zone else text

    def on_zone_color(self, color: bytes) -> None:
        self.current().stack[-1]["color"] = color[::-1].hex()

    def on_zone_value(self, value: int) -> None:
        self.current().stack[-1]["value"] = value

    def on_message(self, stamp: int, color: bytes, meta: int | None = None) -> None:
        self.lines.append(("message", self.current().name, self.take_text(), self.shown(stamp),
                           color[::-1].hex(), "" if meta is None else meta >> 4))

    def on_app_info(self, stamp: int) -> None:
        self.lines.append(("info", self.take_text()))
        print(f"joined\t{self.lines[-1][1].encode()!r}", flush=True)

    def on_crash(self, stamp: int, key: int) -> None:
        self.lines.append(("crash", self.ask(STRING, key)))

    def on_sample(self, delta: int, thread: int) -> None:
        moment = self.in_order(("samples", thread), self.advance("sample", delta))
        self.lines.append(("sample", self.thread(thread).name, list(self.take_stack()), moment))

    def on_short_sample(self, form: int, thread: int, delta: int) -> None:
        self.on_sample(unbias(form, delta), thread)

    def on_switch(self, delta: int, old: int, new: int, cpu: int, reason: int, state: int) -> None:
        moment = self.in_order(("cpu", cpu), self.advance("switch", delta))
        if old:
            thread, start = self.running.pop(cpu)
            assert thread == old, "a thread leaves a CPU that it was not on"
            self.lines.append(("run", (CPU_THREAD, old), (CPU_PROGRAM, old), cpu, moment - start,
                               state))
        if new:
            assert cpu not in self.running, "a CPU runs two threads"
            assert all(thread != new for thread, _ in self.running.values()), "it runs on two CPUs"
            self.running[cpu] = (new, moment)
            if (CPU_THREAD, new) not in self.answers:
                self.unanswered.add((CPU_PROGRAM, new))
            self.ask(CPU_THREAD, new)
        self.in_order(("switches", old or new), moment)

    def on_plot_config(self, key: int, style: int, *rest: int) -> None:
        self.lines.append(("format", self.ask(PLOT, key), style))

    def on_plot(self, key: int, delta: int, value: float) -> None:
        assert value - value == 0, "a plot's value is not finite"
        moment = self.in_order(("plot", key), self.advance("thread", delta))
        self.lines.append(("plot", self.ask(PLOT, key), value, moment))

    def on_frame(self, step: str, stamp: int, key: int) -> None:
        before = {"mark": (None, "mark"), "start": (None, "end"), "end": ("start",)}[step]
        assert self.frame_steps.get(key) in before, f"a frame's {step} is out of turn"
        self.frame_steps[key] = step
        self.lines.append(("frame", self.ask(FRAME_SET, key), step,
                           self.in_order(("frames", key), self.shown(stamp))))

    def on_enter(self, delta: int, key: int, thread: int, group: int) -> None:
        host, fiber = self.thread(thread), self.thread(key, FIBER)
        assert not host.fiber
        host.fiber, fiber.entered = fiber, self.zone_time(fiber, delta)

    def on_leave(self, delta: int, thread: int) -> None:
        host = self.threads[THREAD, thread]
        fiber, host.fiber = host.fiber, None
        assert fiber, "a fiber is left that was not entered"
        self.lines.append(("turn", fiber.name, host.name, fiber.entered,
                           self.zone_time(fiber, delta) - fiber.entered))

    def on_pool(self, key: int) -> None:
        self.pool_key = key

    def on_alloc(self, delta: int, thread: int, address: int, size: bytes) -> None:
        assert (self.pool_key, address) not in self.blocks, "a live address is allocated again"
        assert size[5] < 128, "a block is too large"
        self.blocks[self.pool_key, address] = int.from_bytes(size, "little")
        self.add_memory_line("alloc", delta, thread, address)

    def on_free(self, delta: int, thread: int, address: int) -> None:
        key = self.pool_key
        self.add_memory_line("free", delta, thread, address)
        del self.blocks[key, address]

    def add_memory_line(self, kind: str, delta: int, thread: int, address: int) -> None:
        key, self.pool_key = self.pool_key, 0
        assert key, "the pool was not named"
        self.lines.append((kind, self.ask(STRING, key), address, self.blocks[key, address],
                           self.in_order(("pool", key), self.advance("serial", delta)),
                           self.thread(thread).name))

    def on_announce(self, number: int, stamp: int, location: int, kind: int) -> None:
        assert number not in self.locks
        self.locks[number] = Lock(self.ask(LOCATION, location)[1], kind == 1)

    def on_lock_name(self, number: int) -> None:
        self.locks[number].name = self.take_text()

    def on_lock_mark(self, thread: int, number: int, location: int) -> None:
        assert thread in self.locks[number].threads
        self.lines.append(("mark", self.locks[number], self.ask(LOCATION, location)))

    def on_lock(self, step: str, thread: int, number: int, delta: int) -> None:
        lock = self.locks[number]
        lock.threads.add(thread)
        assert len(lock.threads) <= 64, "too many threads are on a lock"
        assert lock.is_shared or "shared" not in step
        if step.endswith("obtain"):
            lock.states.remove((thread, step.replace("obtain", "wait")))
        if step == "shared release":
            lock.states.remove((thread, "shared obtain"))
        elif step in ("obtain", "release"):
            lock.last_obtainer = thread
            lock.depth += 1 if step == "obtain" else -1
            assert 0 <= lock.depth < 255
        else:
            assert (thread, step) not in lock.states
            lock.states.add((thread, step))
        self.lines.append(("lock", lock, step, self.thread(thread).name,
                           self.in_order(("lock", number), self.advance("serial", delta))))

    def on_release(self, number: int, delta: int, sharer: int = 0) -> None:
        self.on_lock("shared release" if sharer else "release",
                     sharer or self.locks[number].last_obtainer, number, delta)

    def spell(self, cell: Any) -> str:
        if isinstance(cell, tuple):
            known = self.answers[cell]
            return self.spell(known[0] if cell[0] == LOCATION else known)
        if isinstance(cell, list):
            return ";".join(name for address in cell[::-1]
                            for name in self.answers[ADDRESS, address][::-1])
        if isinstance(cell, Lock):
            return cell.name or self.spell((LOCATION, cell.location))
        return str(cell).replace("\n", "\\n").replace("\t", "\\t")

    def report(self) -> None:
        self.lines += [("thread", thread.name, thread.group) for thread in self.threads.values()]
        sys.stdout.writelines("\t".join(map(self.spell, line)) + "\n" for line in self.lines)


def connect(address: str, port: int) -> socket.socket:
    """Tracy's own client starts to listen a moment after its program starts."""
    for _ in range(300):
        try:
            return socket.create_connection((address, port), timeout=100)
        except ConnectionRefusedError:
            time.sleep(0.1)
    sys.exit("nothing listens")


if __name__ == "__main__":
    viewer = Viewer(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
    viewer.run()
    viewer.report()
