"""A live viewer: prints every message, and each zone that is the slowest of its name so far.

    python3 viewer.py $XDG_RUNTIME_DIR/profd/view.sock [OPTION=VALUE ...]
    python3 viewer.py /tmp/far/view.sock process=game since=-10s

It needs the msgpack module (Debian: python3-msgpack). protocol.md describes the messages.
"""
import socket
import sys
from typing import Any, Iterator

import msgpack


def subscribe(path: str, options: dict[str, str]) -> Iterator[dict[str, Any]]:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        connection.sendall(msgpack.packb({"version": 1, "ask": "subscribe", "options": options}))
        for reply in msgpack.Unpacker(connection.makefile("rb", buffering=0)):
            if "error" in reply:
                sys.exit(reply["error"])
            for number, *values in reply["events"]:
                source = reply["sources"][number]
                yield source | dict(zip(source["keys"], values))
            for note in reply["notes"]:
                print(note, file=sys.stderr)
            if reply["done"]:
                return
    sys.exit("the daemon has stopped")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    options = dict(word.partition("=")[::2] for word in sys.argv[2:])
    slowest: dict[str, int] = {}
    # Names and texts are the program's own; repr() keeps them from steering the terminal.
    for event in subscribe(sys.argv[1], {"kind": "zone,message"} | options):
        when = f"{event['time_ns'] / 1e9:12.6f} s  pid {event['pid']}"
        if event["kind"] == "message":
            print(when, event["severity"], repr(event["text"]), flush=True)
        elif event["kind"] == "loss":
            print(when, "lost", event["count"], event["loss"], flush=True)
        elif event["kind"] == "zone" and event["duration_ns"] > slowest.get(event["name"], -1):
            slowest[event["name"]] = event["duration_ns"]
            print(when, repr(event["name"]), "took", event["duration_ns"], "ns", flush=True)


if __name__ == "__main__":
    main()
