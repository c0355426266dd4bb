"""How true `record --functions` is of plain builds, against perf, and what it costs them."""
import os
import re
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Callable

from bench import BUILD, DUKTAPE, PROFCTL, Daemon, report

FOLDER = BUILD / "tests/bench/functions"
PROGRAMS: dict[str, list[object]] = {
    "Duktape": [BUILD / "tests/programs/duktape/duktape", DUKTAPE[1], 500],
    "SQLite": [FOLDER / "sqlite"],
    "Lua (C++, exceptions)": [FOLDER / "lua"],
    "xz (two threads)": [FOLDER / "xz", "/usr/share/duktape/duktape.c"],
}
TURNS = max(int(os.environ.get("BENCH_TURNS", "9")), 2)
PERF_HZ = 10000
KERNEL, LIBRARIES = "(kernel)", "(libraries)"

Times = list[tuple[str, int]]
Shares = defaultdict[str, float]


def plain_name(symbol: str) -> str:
    """Without what the tools spell differently: parameters, a clone's suffix, further aliases."""
    return symbol if symbol == KERNEL else re.split(r"[(. ]", symbol)[0]


def functions_of(daemon: Daemon, program: object) -> dict[str, str]:
    """Maps each name in the executable to one name for its address."""
    first: dict[str, str] = {}
    names = {KERNEL: KERNEL}
    for line in daemon.run("nm", "--demangle", "--defined-only", program).splitlines():
        address, kind, symbol = line.split(" ", 2)
        if kind in "tTwW":
            names.setdefault(plain_name(symbol), first.setdefault(address, plain_name(symbol)))
    return names


def shares(times: Times, names: dict[str, str]) -> Shares:
    """Shared libraries count as one function: each tool has its own names for stripped code."""
    whole = sum(time for _, time in times)
    sums: Shares = defaultdict(float)
    for name, time in times:
        sums[names.get(plain_name(name), LIBRARIES)] += time / whole
    return sums


def times_by_perf(daemon: Daemon, command: list[object]) -> Times:
    data = Path(daemon.folder.name, "perf.data")
    daemon.run("perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", PERF_HZ, "-o", data, "--",
               *command)
    lines = daemon.run("perf", "report", "-q", "-i", data, "--fields", "sample,symbol")
    return [(KERNEL if mode == "k" else name.strip(), int(count))
            for count, mode, name in re.findall(r"^ *(\d+) +\[(.)\] (.*)$", lines, re.MULTILINE)]


def misplaced(ours: Shares, truth: Shares) -> float:
    """Half the sum of the errors in the shares, in percent."""
    return 50 * sum(abs(ours[name] - truth[name]) for name in {*ours, *truth})


def bench_program(title: str, command: list[object]) -> None:
    """Timed inside the recording, so that patching counts and the start of profctl does not."""
    timed = ["bash", "-c", 'TIMEFORMAT=%R; { time "$@" >/dev/null; } 2>&1', "-", *command]
    with Daemon() as daemon:
        names = functions_of(daemon, command[0])
        # A program's shares differ from run to run, so no one run of perf is the truth.
        by_perf = [times_by_perf(daemon, command)]
        slowdowns, by_self, by_cpu = [], [], []
        for turn in range(TURNS):
            if turn % 2 == 1:
                by_perf.append(times_by_perf(daemon, command))
            alone = float(daemon.run(*timed))
            slowdowns.append(float(daemon.run(PROFCTL, "record", "--functions", "--", *timed))
                             / alone)
            rows = daemon.ask("query", "--top", 0, "--process", Path(str(command[0])).name)["rows"]
            by_self.append([(row["name"], row["self_ns"]) for row in rows])
            by_cpu.append([(row["name"], row["self_cpu_ns"] or 0) for row in rows])

    def wrong(ours: Times, runs_of_perf: list[Times]) -> float:
        return misplaced(shares(ours, names), shares(sum(runs_of_perf, []), names))

    error = statistics.median(wrong(times, by_perf) for times in by_cpu)
    with_waits = statistics.median(wrong(times, by_perf) for times in by_self)
    of_perf = statistics.median(wrong(times, by_perf[:i] + by_perf[i + 1:])
                                for i, times in enumerate(by_perf))
    slowdown = statistics.median(slowdowns)
    traced = [row for row in rows if row["source"] == "traced"]
    report(f"{title}: wrong function", f"{error:.1f}%; {with_waits:.1f}% with --sort self",
           "10%", error <= 10)
    report("  with less chance in it", f"{wrong(sum(by_cpu, []), by_perf):.1f}% over all turns; "
           f"perf against perf {of_perf:.1f}%")
    report("  slowdown", f"{slowdown:.3f} x; from {min(slowdowns):.2f} to {max(slowdowns):.2f}",
           "1.15", slowdown <= 1.15)
    report("  traced throughout",
           f"{len(traced)} of {len(rows)} functions, {sum(r['count'] for r in traced):,} calls")


def bench_functions() -> None:
    for title, command in PROGRAMS.items():
        bench_program(title, command)


BENCHMARKS: dict[str, Callable[[], None]] = {"functions": bench_functions}
