"""Whether time and memory grow any faster than the work."""
import statistics
from pathlib import Path
from typing import Callable, NamedTuple

from bench import BUILD, DUKTAPE, LOADS, MIB, PROFCTL, Daemon, report

# What is multiplied, the command that takes it as its last word, its smaller size, and the rounds.
LOADS_TO_SCALE: list[tuple[str, list[object], int, int]] = [
    ("events", ["--functions=all", "--", *DUKTAPE], 3, 3),
    ("threads", ["--", LOADS, "threads"], 200, 3),
    ("processes", ["--", LOADS, "processes"], 100, 3),
    ("names", ["--", BUILD / "tests/bench/names"], 100_000, 1),
]


class Costs(NamedTuple):
    zones: int
    lost: int
    cpu_ms: float
    peak_mib: float
    query_ms: float


def measure(command: list[object], size: int) -> Costs:
    with Daemon() as daemon:
        cpu_before = daemon.cpu_ns()
        daemon.run(PROFCTL, "record", *command, size)
        cpu_ms = (daemon.cpu_ns() - cpu_before) / 1e6
        query_ms = 1000 * daemon.seconds(PROFCTL, "query", "--top", 20)
        status = Path(f"/proc/{daemon.process.pid}/status").read_text()
        run = daemon.last_run()
        return Costs(run["zones"], run["lost"], cpu_ms,
                     int(status.split("VmHWM:")[1].split()[0]) * 1024 / MIB, query_ms)


def medians(rounds: tuple[Costs, ...]) -> Costs:
    return Costs(*map(statistics.median_low, zip(*rounds)))


def bench_scale() -> None:
    for what, command, size, turns in LOADS_TO_SCALE:
        rounds = [(measure(command, size), measure(command, 10 * size)) for _ in range(turns)]
        small, large = map(medians, zip(*rounds))
        work = large.zones / small.zones
        lost = sum(costs.lost for pair in rounds for costs in pair)
        sizes = (small.zones, large.zones) if what == "events" else (size, 10 * size)
        report(f"{work:.1f} x the {what}", f"{sizes[0]:,}, then {sizes[1]:,}; {lost:,} lost",
               "none lost", not lost)
        for figure, unit, before, after in [
                ("daemon CPU", "ms", small.cpu_ms, large.cpu_ms),
                ("daemon's peak memory, query included", "MiB", small.peak_mib, large.peak_mib),
                ("query --top 20", "ms", small.query_ms, large.query_ms)]:
            growth = after / before
            report(f"  {figure}", f"{growth:.1f} x: {before:,.0f} {unit}, then {after:,.0f}",
                   "no faster than the work", growth <= work)


BENCHMARKS: dict[str, Callable[[], None]] = {"scale": bench_scale}
