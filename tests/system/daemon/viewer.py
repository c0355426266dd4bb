"""viewer.py CHECK: speaks the viewer protocol through a msgpack library other than ours."""
import os
import socket
import sys
import time

import msgpack

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


class Viewer:
    def __init__(self):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(100)
        self.socket.connect(os.environ["PROFD_DIR"] + "/view.sock")
        self.replies = msgpack.Unpacker(self.socket.makefile("rb", buffering=0))

    def send(self, ask, **options):
        self.socket.sendall(msgpack.packb({"version": 1, "ask": ask, "options": options}))

    def answer(self):
        """The last reply, with the rows of all of them as dictionaries."""
        rows = []
        for reply in self.replies:
            keys = [column["key"] for column in reply.get("columns", [])]
            rows += [dict(zip(keys, row)) for row in reply.get("rows", [])]
            if reply["done"]:
                return {**reply, "rows": rows}
        raise EOFError

    def ask(self, ask, **options):
        self.send(ask, **options)
        return self.answer()

    def error_for(self, request):
        self.socket.sendall(request if isinstance(request, bytes) else msgpack.packb(request))
        return self.answer()["error"]


def expect(part, whole):
    assert part in whole, f"{part!r} is not in {whole!r}"


def questions():
    viewer = Viewer()
    answer = viewer.ask("query", sort="count", top=2, all=True)
    print(*[f"{row['name']}={row['count']}" for row in answer["rows"]], answer["fields"]["lost"])
    viewer.send("sql", sql=ENDLESS + "SELECT i, i / 2.0 AS half, NULL AS nil FROM n LIMIT 5000")
    viewer.socket.sendall(msgpack.packb({"version": 1, "ask": "status", "future": [{}, b"x", 1.5]}))
    assert viewer.answer()["rows"] == [{"i": i, "half": i / 2, "nil": None} for i in range(1, 5001)]
    assert viewer.answer()["fields"]["running"] is True


def bad_requests():
    viewer = Viewer()
    for request in [None, 7, [], {}, {"version": 1}, {"version": "1", "ask": "runs"}]:
        expect('a map with a "version"', viewer.error_for(request))
    expect("protocol 2, and this profd speaks up to 1",
           viewer.error_for({"version": 2, "ask": "x"}))
    expect("cannot answer 'dance'", viewer.ask("dance")["error"])
    expect("no option --colour", viewer.ask("query", colour=1)["error"])
    expect("must be a string", viewer.ask("query", top=[1])["error"])
    expect("--top takes", viewer.ask("query", top=-1)["error"])
    for sql in ["VACUUM INTO 'copy.db'", "ATTACH 'copy.db' AS copy", "DELETE FROM chunk"]:
        expect("only read", viewer.ask("sql", sql=sql)["error"])
    assert not os.path.exists("copy.db")
    assert viewer.ask("status")["fields"]["running"]


def bad_bytes():
    for head in b"\xdd", b"\xdf", b"\xdb", b"\xc6", b"\xc9":
        expect("1 MiB at most", Viewer().error_for(head + b"\xff\xff\xff\xff"))
    expect("1 MiB at most", Viewer().error_for(b"\xdc\xff\xff" * 20))
    expect("not msgpack", Viewer().error_for(b"\xc1"))
    expect("not msgpack", Viewer().error_for(b"\x91" * 10000 + b"\0"))
    assert Viewer().ask("sql", sql="SELECT 1 AS one" + " " * 1000000)["rows"] == [{"one": 1}]
    halfway = Viewer()
    halfway.socket.sendall(b"\x82\xa7vers")
    assert Viewer().ask("status")["fields"]["running"]


def wait_for(path):
    while not os.path.exists(path):
        time.sleep(0.01)


def stall():
    """Holds a read transaction, and reads nothing until the file "read" exists."""
    viewer = Viewer()
    viewer.send("sql", sql=ENDLESS + "SELECT i, (SELECT count(*) FROM run) FROM n", timeout="1h")
    viewer.socket.recv(1, socket.MSG_PEEK)
    open("asked", "w").close()
    wait_for("read")
    print(viewer.answer()["error"])


def think():
    """Holds a read transaction in a query that gives no row."""
    viewer = Viewer()
    viewer.send("sql", sql=ENDLESS + "SELECT sum(i + (SELECT count(*) FROM run)) FROM n",
                timeout="1h")
    open("asked", "w").close()
    print(viewer.answer()["error"])


globals()[sys.argv[1]]()
