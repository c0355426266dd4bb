"""What quiet programs and watches cost a daemon that is left on."""
import contextlib
import sqlite3
from typing import Callable

from bench import BUILD, PROFCTL, Daemon, record_duktape, report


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


BENCHMARKS: dict[str, Callable[[], None]] = {"quiet": bench_quiet, "watch": bench_watch}
