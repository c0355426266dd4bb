"""What sampling costs the program, beside perf, and what it costs the store."""
import shutil
import sqlite3
import statistics
from contextlib import closing
from pathlib import Path
from typing import Callable

from bench import BUILD, DUKTAPE, PROFCTL, Daemon, report

PLAIN_DUKTAPE = [BUILD / "tests/programs/sampling/duktape-plain", DUKTAPE[1]]
TURNS = 21


def bench_slowdown(daemon: Daemon) -> None:
    """The program times itself, so that no profiler's start or end counts. They take turns."""
    perf: list[object] = ["perf", "record", "-q", "-N", "-g", "-e", "cpu-clock:u", "-F", 1000,
                          "-o", Path(daemon.folder.name, "perf.data"), "--"]
    ways: dict[str, list[object]] = {
        "alone": [], "profd": [PROFCTL, "record", "--sample=1000", "--"], "perf": perf}
    if not shutil.which("perf"):
        report("sampling at 1 kHz", "perf is missing; ./dev oracles installs it")
        return
    timed = ["bash", "-c", 'TIMEFORMAT=%R; { time "$@" >/dev/null; } 2>&1', "-", *PLAIN_DUKTAPE, 50]
    turns = [{name: float(daemon.run(*words, *timed)) for name, words in ways.items()}
             for _ in range(TURNS)]
    ours, theirs = (statistics.median(turn[name] / turn["alone"] for turn in turns)
                    for name in ("profd", "perf"))
    quartiles = statistics.quantiles([turn["profd"] / turn["perf"] for turn in turns])
    report("Duktape, sampled at 1 kHz", f"{ours:.3f} x alone; perf record -g {theirs:.3f} x",
           "perf's", ours <= theirs)
    report("  against perf, turn by turn", "quartiles " + ", ".join(f"{q:.3f}" for q in quartiles))


def bench_size(daemon: Daemon) -> None:
    """All that the run adds to the file: context switches, names, rows and indexes too."""
    def used_bytes() -> int:
        with closing(sqlite3.connect(f"file:{daemon.store}?mode=ro", uri=True)) as store:
            return int(store.execute("SELECT sum(pgsize - unused) FROM dbstat").fetchone()[0])

    before = used_bytes()
    daemon.run(PROFCTL, "record", "--sample=1000", "--", *PLAIN_DUKTAPE, 1000)
    samples = daemon.ask("samples")["samples"]
    each = (used_bytes() - before) / samples
    report("a stored sample", f"{each:.1f} bytes, over {samples:,} samples", "10", each < 10)


def bench_sampling() -> None:
    with Daemon() as daemon:
        bench_size(daemon)
        bench_slowdown(daemon)


BENCHMARKS: dict[str, Callable[[], None]] = {"sampling": bench_sampling}
