"""subscriber.py CHECK: subscribes through a msgpack library that is not ours."""
import fcntl
import json
import os
import socket
import subprocess
import sys
import termios
import time
from collections import Counter
from pathlib import Path
from typing import Any, Iterator

import msgpack

Message = dict[str, Any]


class Subscription:
    def __init__(self) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(100)
        self.socket.connect(os.environ["PROFD_DIR"] + "/view.sock")
        self.replies = msgpack.Unpacker(self.socket.makefile("rb", buffering=0))
        self.gaps: list[str] = []

    def ask(self, ask: str, **options: object) -> Message:
        self.socket.sendall(msgpack.packb({"version": 1, "ask": ask, "options": options}))
        return next(self.replies)

    def events(self) -> Iterator[Message]:
        for reply in self.replies:
            if reply["gap"]:
                self.gaps += [f"{data['code']}, {data['severity']}: {text}"
                              for text, data in zip(reply["notes"], reply["note_codes"])]
            for number, *values in reply["events"]:
                source = reply["sources"][number]
                yield source | dict(zip(source["keys"], values))


def from_now() -> None:
    subprocess.run(["odd-names", "before"], check=True)
    viewer = Subscription()
    first = viewer.ask("subscribe", kind="zone")
    assert first["caught_up"] and not first["done"] and not first["events"], first
    events = viewer.events()
    for name in "first", "second":
        subprocess.run(["odd-names", name], check=True)
        event = next(events)
        print(event["name"], event["run"])


def requests() -> None:
    subprocess.run(["odd-names", "only"], check=True)
    viewer = Subscription()
    for options in {"kind": "zones"}, {"grep": "("}, {"run": 9}, {"top": 1}, {"over": "soon"}:
        reply = viewer.ask("subscribe", **options)
        assert reply["done"], reply
        print(reply["error"])
    reply = viewer.ask("subscribe", until="-0s", kind="zone")
    assert reply["done"] and [source["name"] for source in reply["sources"]] == ["only"], reply
    assert viewer.ask("status")["fields"]["running"]


def commits() -> None:
    viewer = Subscription()
    assert viewer.ask("follow") == {"done": False}
    subprocess.run(["odd-names", "zone"], check=True)
    assert next(viewer.replies) == {"done": False}


def stall() -> None:
    """Reads nothing until the file "read" exists; then counts events, up to the zone "last".

    Meanwhile it makes the file "backlog" once much is waiting for it.
    """
    viewer = Subscription()
    viewer.ask("subscribe")
    Path("subscribed").touch()
    while not Path("read").exists():
        waiting = fcntl.ioctl(viewer.socket, termios.FIONREAD, bytes(4))
        if int.from_bytes(waiting, sys.byteorder) > 32 << 10:
            Path("backlog").touch()
        time.sleep(0.01)
    counts: Counter[str] = Counter()
    times: dict[tuple[int, int], int] = {}
    for event in viewer.events():
        if event["name"] == "last":
            break
        counts[event["kind"]] += 1
        if event["tid"]:
            assert event["time_ns"] >= times.get((event["run"], event["tid"]), 0), event
            times[event["run"], event["tid"]] = event["time_ns"]
    print(json.dumps({**counts, "gaps": viewer.gaps}))


globals()[sys.argv[1]]()
