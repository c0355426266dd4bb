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
TURNS = int(os.environ.get("BENCH_TURNS", "9"))
PERF_HZ = 10000
KERNEL, LIBRARIES = "(kernel)", "(libraries)"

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


def shares(times: list[tuple[str, int]], names: dict[str, str]) -> Shares:
    """Shared libraries count as one function: each tool has its own names for stripped code."""
    whole = sum(time for _, time in times)
    sums: Shares = defaultdict(float)
    for name, time in times:
        sums[names.get(plain_name(name), LIBRARIES)] += time / whole
    return sums


def times_by_perf(daemon: Daemon, command: list[object]) -> list[tuple[str, int]]:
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
        truth, again = (shares(times_by_perf(daemon, command), names) for _ in range(2))
        slowdowns, wrong, wrong_on_cpu, pooled = [], [], [], []
        for _ in range(TURNS):
            alone = float(daemon.run(*timed))
            slowdowns.append(float(daemon.run(PROFCTL, "record", "--functions", "--", *timed))
                             / alone)
            rows = daemon.ask("query", "--top", 0, "--process", Path(str(command[0])).name)["rows"]
            for key, errors in ("self_ns", wrong), ("self_cpu_ns", wrong_on_cpu):
                ours = shares([(row["name"], row[key] or 0) for row in rows], names)
                errors.append(misplaced(ours, truth))
            pooled += [(row["name"], row["self_cpu_ns"] or 0) for row in rows]
    error, slowdown = statistics.median(wrong_on_cpu), statistics.median(slowdowns)
    traced = [row for row in rows if row["source"] == "traced"]
    report(f"{title}: wrong function",
           f"{error:.1f}% by self_cpu, {statistics.median(wrong):.1f}% by self",
           "10%", error <= 10)
    report("  with less chance in it", f"{misplaced(shares(pooled, names), truth):.1f}% over all "
           f"turns; perf against perf {misplaced(again, truth):.1f}%")
    report("  slowdown", f"{slowdown:.3f} x; from {min(slowdowns):.2f} to {max(slowdowns):.2f}",
           "1.15", slowdown <= 1.15)
    report("  traced throughout",
           f"{len(traced)} of {len(rows)} functions, {sum(r['count'] for r in traced):,} calls")


def bench_functions() -> None:
    for title, command in PROGRAMS.items():
        bench_program(title, command)


BENCHMARKS: dict[str, Callable[[], None]] = {"functions": bench_functions}
