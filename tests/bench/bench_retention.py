"""A daemon that is left on: its cap, its memory, and what quiet programs and watches cost it."""
import contextlib
import os
import sqlite3
import subprocess
import threading
import time
from pathlib import Path
from typing import Callable

from bench import BUILD, DUKTAPE, LOADS, MIB, PROFCTL, TIMEOUT_S, Daemon, record_duktape, report

BULKY = BUILD / "tests/programs/retention/bulky"
CAP = 64 * MIB


def bytes_on_disk(daemon: Daemon) -> int:
    return daemon.store.stat().st_size + Path(f"{daemon.store}-wal").stat().st_size


def descriptors(daemon: Daemon) -> int:
    daemon.ask("status")
    time.sleep(0.1)
    return len(os.listdir(f"/proc/{daemon.process.pid}/fd"))


def run_mixture(daemon: Daemon) -> None:
    """Busy zones, bulky messages, new names, a crash and fifty short processes, all at once."""
    commands = [["--functions", "--", *DUKTAPE, 5], ["--", BULKY, "rounds=15000"],
                ["--", BULKY, "names=2000"],
                ["--", BULKY, "rounds=1000", "crash"], ["--", LOADS, "processes", 50]]
    children = [subprocess.Popen([str(word) for word in [PROFCTL, "record", *command]],
                                 env=daemon.environment, stdout=subprocess.DEVNULL,
                                 stderr=subprocess.DEVNULL) for command in commands]
    for child in children:
        child.wait(600)


def bytes_of_mixture() -> int:
    with Daemon("[store]\nmax_size = none") as daemon:
        run_mixture(daemon)
        daemon.stop()
        return daemon.store.stat().st_size


def ask_questions(daemon: Daemon) -> int:
    """Returns how many events the last mixture lost."""
    for question in ("query", "tree", "frames", "misses", "postmortem"):
        subprocess.run([PROFCTL, question], env=daemon.environment, capture_output=True,
                       timeout=TIMEOUT_S, check=False)
    return sum(run["lost"] for run in daemon.ask("runs", "--top", 5)["rows"])


def bench_soak() -> None:
    """Goes on until ten times the cap has flowed through, and for $SOAK_MINUTES at least."""
    each = bytes_of_mixture()
    deadline = time.monotonic() + 60 * float(os.environ.get("SOAK_MINUTES", 0))
    settings = f"[store]\nmax_size = {CAP // MIB} MiB\n[watch slow]\nzone = round\nover = 50ms"
    with Daemon(settings) as daemon, subprocess.Popen(
            [BULKY, "rounds=1", f"wait={daemon.folder.name}/done"], env=daemon.environment
    ), subprocess.Popen([PROFCTL, "tail", "--kind", "frame,process"], env=daemon.environment,
                        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as follower:
        sizes: list[int] = []
        done = threading.Event()

        def watch() -> None:
            while not done.wait(0.002):
                sizes.append(bytes_on_disk(daemon))

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        memory: list[float] = []
        open_files, lost = [], 0
        while len(memory) * each <= 10 * CAP or time.monotonic() < deadline:
            run_mixture(daemon)
            lost += ask_questions(daemon)
            memory.append(daemon.private_bytes() / MIB)
            open_files.append(descriptors(daemon))
        done.set()
        watcher.join()
        follower.terminate()
        Path(daemon.folder.name, "done").touch()
    rounds = len(memory)
    report(f"{rounds * each / CAP:.1f} x a cap of {CAP // MIB} MiB flows through",
           f"file and WAL {max(sizes) / CAP:.3f} x the cap at most; {lost} lost", "1.1",
           max(sizes) <= 1.1 * CAP and not lost)
    sixths = [slice(rounds * part // 6, rounds * (part + 1) // 6) for part in range(6)]
    most_memory = [max(memory[part]) for part in sixths]
    most_files = [max(open_files[part]) for part in sixths]
    report(f"daemon MiB, by sixths of {rounds} rounds",
           " ".join(f"{size:.1f}" for size in most_memory), "flat",
           max(most_memory[4:]) <= 1.2 * max(most_memory[:2]))
    report("descriptors, likewise", " ".join(map(str, most_files)), "flat",
           max(most_files[4:]) <= max(most_files[:2]))


def bench_quiet() -> None:
    seconds = 60
    with Daemon() as daemon:
        with contextlib.closing(sqlite3.connect(daemon.store)) as store:
            empty = store.execute("SELECT page_count * page_size FROM pragma_page_count, "
                                  "pragma_page_size").fetchone()[0]
        before = daemon.cpu_ns()
        daemon.run(BUILD / "tests/bench/retention/quiet-threads", seconds)
        run = daemon.last_run()
        percent = (daemon.cpu_ns() - before) / seconds / 1e7
        daemon.stop()
        size = (daemon.store.stat().st_size - empty) / run["zones"]
    report("200 threads at 100 zones a second",
           f"{size:.1f} bytes a zone, {percent:.2f}% of a core; {run['lost']} lost", "8 and 0.5",
           size < 8 and percent < 0.5 and not run["lost"])


def bench_watch() -> None:
    costs = {}
    for zone in ("", "absent", "duk_js_execute_bytecode"):
        with Daemon() as daemon:
            if zone:
                daemon.run(PROFCTL, "watch", "--zone", zone, "--over", "1h")
            _, cpu_ns, _ = record_duktape(daemon, 10)
            costs[zone] = cpu_ns / daemon.last_run()["zones"]
    _, other, own = (cost / costs[""] for cost in costs.values())
    report("daemon CPU under a watch, Duktape",
           f"{own:.2f} x; {other:.2f} x if it names no zone of this program")


BENCHMARKS: dict[str, Callable[[], None]] = {
    "soak": bench_soak, "quiet": bench_quiet, "watch": bench_watch,
}
