"""/api/changes follows a store, whatever happens to the file and to its daemon."""
import contextlib
import json
import os
import shutil
import signal
import sqlite3
import subprocess
from pathlib import Path
from typing import Any

from view_server import ViewServer, profctl, start_daemon, stop, wait_until

# Without a follower, the daemon commits once a second.
PROMPT_NS, USUAL_NS = 200e6, 700e6


class Tab:
    def __init__(self, server: ViewServer) -> None:
        self.server = server
        self.state = server.get("changes", follow=0)

    def next(self, **arguments: Any) -> Any:
        self.state = self.server.get("changes", after=self.state["version"], **arguments)
        return self.state

    def step_ns(self, **arguments: Any) -> int:
        """How much more of the recording the next change shows."""
        before = self.state["end_ns"]
        return self.next(**arguments)["end_ns"] - before

    def wait_for_prompt_commits(self) -> None:
        wait_until(lambda: all(0 < self.step_ns() < PROMPT_NS for _ in range(4)))


def can_restart_wal() -> bool:
    with contextlib.closing(sqlite3.connect("store.db")) as store:
        return store.execute("PRAGMA wal_checkpoint(RESTART)").fetchone()[0] == 0


def follow_a_daemon(server: ViewServer) -> None:
    assert server.get("timeline")["processes"] == []
    tab = Tab(server)
    daemon = start_daemon()
    game = subprocess.Popen(["endless-game"])
    wait_until(lambda: tab.next()["live"])
    tab.wait_for_prompt_commits()
    timeline = server.get("timeline")
    assert Path(timeline["store"]).samefile("store.db")
    assert [process["pid"] for process in timeline["processes"]] == [game.pid]
    assert can_restart_wal()
    wait_until(lambda: tab.step_ns(follow=0) > USUAL_NS)

    stop(daemon, signal.SIGKILL)
    wait_until(lambda: not tab.next()["live"])
    for ending in ("", "-wal"):
        shutil.copy(f"store.db{ending}", "copy")
        os.rename("copy", f"store.db{ending}")
    os.unlink("store.db-shm")
    daemon = start_daemon()
    tab.wait_for_prompt_commits()
    assert server.get("timeline")["origin"] == timeline["origin"]

    stop(game)
    wait_until(lambda: not tab.next()["live"])
    stop(daemon)
    layout = server.get("timeline")["layout"]
    profctl("record", "-o", "other.profd", "--", "every-kind")
    for old in Path().glob("store.db*"):
        old.unlink()
    os.rename("other.profd", "store.db")
    wait_until(lambda: tab.next()["layout"] != layout)
    assert [process["name"] for process in server.get("timeline")["processes"]] == ["every-kind"]
    held = [os.readlink(fd) for fd in Path(f"/proc/{server.process.pid}/fd").iterdir()
            if fd.is_file()]
    assert not [path for path in held if "store.db" in path and path.endswith("(deleted)")], held


def follow_a_recording(file: Path) -> bool:
    """Returns whether the recording ends as one file. On a busy machine the daemon may not wait."""
    recorder = subprocess.Popen(["profctl", "record", "-o", file, "--", "endless-game"])
    wait_until(lambda: file.exists() and file.stat().st_size)
    with ViewServer("--db", str(file)) as server:
        tab = Tab(server)
        tab.wait_for_prompt_commits()
        stop(recorder)
        wait_until(lambda: not tab.next()["live"])
        shutil.copy(file, "alone.profd")
        runs = json.loads(profctl("runs", "--db", "alone.profd", "--format", "json"))["rows"]
        assert runs[0]["duration_ns"] == server.get("timeline")["end_ns"]
        return not Path(f"{file}-wal").exists()


with ViewServer() as usual:
    follow_a_daemon(usual)
assert any(follow_a_recording(Path(f"{attempt}.profd")) for attempt in range(5))
