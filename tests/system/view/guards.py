"""What the server refuses, and that refusing leaves it whole."""
import contextlib
import json
import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
from pathlib import Path
from urllib.parse import urlencode

from view_server import TIMEOUT_S, ViewServer, profctl, wait_until

ENDLESS_SQL = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
PATHS = ["/", "/api/timeline", "/api/changes", "/api/ask?question=runs", "/nothing",
         "/api/tile?process=1&level=40&index=0&tracks=zones:1", "/api/source?process=1&site=1"]


def status_of(server: ViewServer, target: str, headers: dict[str, str] | None = None,
              method: str = "GET", body: object = None) -> int:
    return server.send(target, headers, method, body).getresponse().status


def check_senders(server: ViewServer) -> None:
    assert re.fullmatch("[0-9a-f]{48}", server.token)
    last_digit_wrong = server.token[:-1] + "01"[server.token[-1] == "0"]
    refused = [{}, *({"Authorization": f"Bearer {token}"}
                     for token in ("", last_digit_wrong, server.token[:-1], server.token + "0"))]
    refused += [server.bearer() | {"Host": host}
                for host in ("site.example", "localhost.example", "127.0.0.1:80.example", "")]
    refused += [server.bearer() | {"Origin": origin}
                for origin in ("null", "https://site.example", "http://127.0.0.1:1")]
    for path in PATHS:
        for headers in refused:
            reply = server.send(path, headers).getresponse()
            assert (reply.status, list(json.load(reply))) == (403, ["error"]), (path, headers)
    assert status_of(server, f"/api/timeline?token={server.token}", {}) == 200
    for forwarded in ("localhost:8123", "[::1]:8123"):
        headers = server.bearer() | {"Host": forwarded, "Origin": f"http://{forwarded}"}
        assert status_of(server, "/api/timeline", headers) == 200

    headers = dict(server.send("/").getresponse().getheaders())
    assert "default-src 'none'" in headers["Content-Security-Policy"]
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert not [name for name in headers if name.startswith("Access-Control")]


def check_bad_requests(server: ViewServer) -> None:
    assert status_of(server, "/../../etc/passwd") == 404
    assert status_of(server, "/api/timeline", method="DELETE") == 405
    assert status_of(server, "/api/timeline?run=1&run=2") == 400
    assert status_of(server, "/api/timeline?run=1%002") == 400
    assert status_of(server, "/api/ask", method="POST", body=b"sql=%ff%") == 400
    # Neither body is ever sent.
    for header, status in ({"Content-Length": str(1 << 40)}, 413), \
            ({"Transfer-Encoding": "chunked"}, 411):
        assert status_of(server, "/api/ask", server.bearer() | header, "POST") == status
    assert server.get("ask", question="sql", sql="SELECT 1 --" + "x" * 60_000)["rows"]
    with contextlib.suppress(ConnectionError):
        assert status_of(server, "/api/ask?sql=" + "x" * 100_000) == 414

    for runs in ("", "0", "-1", "1,", "1]", "9" * 30):
        assert server.error("timeline", run=runs)[0] == 400
    assert server.error("timeline", run=9) == (404, "there is no run 9")
    tile = {"process": 1, "level": 20, "index": 0, "tracks": "zones:1"}
    for wrong in ({"level": 64}, {"level": "x"}, {"index": -1}, {"index": 1 << 62},
                  {"tracks": "cats:1"}, {"first_row": -1}, {"process": 0}):
        assert server.error("tile", **tile | wrong)[0] == 400, wrong
    assert server.error("tile", **tile | {"process": 9})[0] == 404


def check_it_only_reads(server: ViewServer) -> None:
    for sql in ("DELETE FROM run", "ATTACH 'made.db' AS made", "VACUUM INTO 'made.db'"):
        assert server.error("ask", question="sql", sql=sql)[0] == 400
    assert not Path("made.db").exists()
    assert server.error("ask", question="rm", run=1)[0] == 400
    assert server.error("ask", question="runs", db="run.profd")[0] == 400
    assert server.error("ask", question="diff", base="run.profd", new=1)[0] == 400
    assert server.error("ask", question="diff", base=1, new=1, db="run.profd")[0] == 400


def running_threads(server: ViewServer) -> int:
    count = 0
    for stat in Path(f"/proc/{server.process.pid}/task").glob("*/stat"):
        with contextlib.suppress(OSError):
            count += stat.read_text().rpartition(") ")[2][0] == "R"
    return count


def check_bounds(server: ViewServer) -> None:
    many = server.get("ask", question="sql", sql=ENDLESS_SQL + "SELECT i FROM n")
    assert len(many["rows"]) == 10000 and many["notes"][-1]["code"] == "more_rows"
    wide = server.get("ask", question="sql", sql=ENDLESS_SQL + "SELECT hex(zeroblob(1e6)) FROM n")
    assert 0 < len(wide["rows"]) < 10 and wide["notes"][-1]["code"] == "more_rows"

    # These take every turn for questions, for ten minutes unless closing stops them.
    endless = urlencode({"question": "sql", "timeout": "600s",
                         "sql": ENDLESS_SQL + "SELECT max(i) FROM n"})
    tabs = [server.send(f"/api/ask?{endless}") for _ in range(4)]
    wait_until(lambda: running_threads(server) >= 3)
    assert server.fetch("tile", process=1, level=40, index=0, tracks="zones:1")[0] == 200
    for tab in tabs:
        tab.close()
    assert server.get("ask", question="runs")["rows"]

    silent = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(300)]
    assert server.get("timeline")["runs"]
    wait_until(lambda: len(os.listdir(f"/proc/{server.process.pid}/task")) < 80)
    for each in silent:
        each.close()


def check_sources() -> None:
    """Whoever made the store chose the sites' files."""
    Path("app.c").write_bytes(b"".join(b"line %d \xff\r\n" % number for number in range(1, 200)))
    Path("tool").write_text("#!/usr/bin/python3\n")
    Path("tool").chmod(0o755)
    Path("key").write_text("secret")
    Path("link.c").symlink_to("key")
    Path("zero.c").symlink_to("/dev/zero")
    Path("binary.c").write_bytes(b"secret\0")
    os.mkfifo("pipe.c")
    os.mkdir("folder.c")
    shutil.copy("run.profd", "sites.profd")
    with contextlib.closing(sqlite3.connect("sites.profd", isolation_level=None)) as store, \
            ViewServer("--db", "../sites.profd", cwd="folder.c") as server:

        def fetch(file: str) -> tuple[int, bytes]:
            store.execute("UPDATE site SET file = ?, line = 50 WHERE id = 1", [file])
            return server.fetch("source", process=1, site=1, file="key")

        for file in (os.path.abspath("app.c"), "app.c", "../../app.c"):
            source = json.loads(fetch(file)[1])
            assert source["lines"][50 - source["first_line"]] == "line 50 \ufffd", source
        assert fetch("tool")[0] == 200
        for file in ("key", "link.c", "zero.c", "binary.c", "pipe.c", "folder.c", "sites.profd",
                     "/proc/self/environ"):
            assert fetch(file)[0] == 403, file
        assert fetch("gone.c")[0] == 404
        assert server.error("source", process=1, site=999)[0] == 404


def check_start(server: ViewServer) -> None:
    for flags, cause in ((["--db", "run.profd", "--port", str(server.port)], "choose a --port"),
                         (["--db", "gone.profd"], "No such file"),
                         (["--db", __file__], "not a profd store"),
                         (["--db", "run.profd", "--run", "9"], "no run 9")):
        ended = subprocess.run(["profctl", "view", "--no-open", *flags], capture_output=True,
                               text=True, timeout=TIMEOUT_S)
        assert (ended.returncode, ended.stdout) == (2, "") and cause in ended.stderr, ended


def check_opening() -> None:
    """A browser from a snap can read only the home folder."""
    Path("home/snap").mkdir(parents=True)
    Path("xdg-open").write_text('#!/bin/sh\nenv >environment\n'
                                'echo "$@" >opening && mv opening opened\n')
    Path("xdg-open").chmod(0o755)
    environment = os.environ | {"PATH": f"{os.getcwd()}:{os.environ['PATH']}", "DISPLAY": ":9",
                                "HOME": os.path.abspath("home")}
    with ViewServer("--db", "run.profd", opens_browser=True, env=environment) as server:
        wait_until(Path("opened").exists)
        redirect = Path(Path("opened").read_text().strip())
        assert server.token not in str(redirect) and redirect.parent.samefile("home")
        assert server.token not in Path("environment").read_text()
        assert redirect.stat().st_mode & 0o777 == 0o600
        assert f'url={server.address}"' in redirect.read_text()
        assert status_of(server, "/") == 200
        wait_until(lambda: not redirect.exists())


def check_hanging_up() -> None:
    """As when the connection of `ssh -t` is lost. No browser starts on the far machine."""
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    with ViewServer("--db", "run.profd", opens_browser=True, stderr=subprocess.PIPE,
                    env=environment | {"SSH_CONNECTION": "::1 1 ::1 22"},
                    preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as server:
        server.process.send_signal(signal.SIGHUP)
        log = server.process.communicate(timeout=TIMEOUT_S)[1]
    assert f"ssh -L {server.port}:127.0.0.1:{server.port} " in log, log


profctl("record", "-o", "run.profd", "--", "every-kind")
before = Path("run.profd").read_bytes()
with ViewServer("--db", "run.profd") as shared:
    for check in (check_senders, check_bad_requests, check_it_only_reads, check_bounds,
                  check_start):
        check(shared)
check_sources()
check_opening()
check_hanging_up()
assert Path("run.profd").read_bytes() == before
