"""How often the gate of `profctl diff` is wrong, and how long `profctl explain` takes."""
import subprocess
from collections import Counter
from pathlib import Path
from typing import Callable

from bench import BUILD, PROFCTL, TIMEOUT_S, Daemon, median_ms, record_duktape, report

WORKLOAD = BUILD / "tests/bench/compare/workload"
FRAMES = BUILD / "tests/bench/compare/many-frames"
RULES = ("p50>10%", "self>10%")


def gate(base: Path, new: Path, rule: str) -> int:
    status = subprocess.run([PROFCTL, "diff", base, new, "--fail-if", rule], check=False,
                            stdout=subprocess.DEVNULL, timeout=TIMEOUT_S).returncode
    if status not in (0, 1, 3):
        raise RuntimeError(f"profctl diff ended with status {status}")
    return status


def measure_gate(daemon: Daemon, repeats: int, frames: int, trials: int) -> None:
    """Holds each recording against the next of that build, and one with 20% more in `solve`."""
    steps = int(daemon.run(WORKLOAD, "calibrate"))
    files = {name: Path(daemon.folder.name, name) for name in ("base", "equal", "slower")}
    statuses: Counter[tuple[str, str, int]] = Counter()

    def record(name: str) -> None:
        daemon.run(PROFCTL, "record", "--repeat", repeats, "-o", files[name], "--", WORKLOAD,
                   120 if name == "slower" else 100, steps, frames)

    record("equal")
    for _ in range(trials):
        files["equal"].replace(files["base"])
        files["slower"].unlink(missing_ok=True)
        record("equal")
        record("slower")
        statuses.update((rule, name, gate(files["base"], files[name], rule))
                        for rule in RULES for name in ("equal", "slower"))
    for rule in RULES:
        for name in ("equal", "slower"):
            passed, failed, unknown = (statuses[rule, name, status] for status in (0, 1, 3))
            target, met = (("at most 2% fail", 100 * failed <= 2 * trials) if name == "equal"
                           else ("90% fail", 100 * failed >= 90 * trials))
            report(f"{rule}, {name}, {repeats} x {frames} frames",
                   f"{failed} of {trials} fail, {passed} pass, {unknown} cannot tell",
                   target if repeats > 1 else "", met)


def bench_short_diff(trials: int = 100) -> None:
    with Daemon() as daemon:
        for repeats in (10, 1):
            measure_gate(daemon, repeats, 20, trials)


def bench_diff(trials: int = 100) -> None:
    """With recordings of some seconds, as the manual advises."""
    with Daemon() as daemon:
        measure_gate(daemon, 10, 200, trials)


def bench_explain() -> None:
    with Daemon() as daemon:
        record_duktape(daemon)
        zones = daemon.last_run()["zones"]
        rows = daemon.ask("query")["rows"]
        for which, key in (("busiest", "self_ns"), ("longest", "max_ns")):
            name = max(rows, key=lambda row: row[key])["name"]
            report(f"explain the {which} zone",
                   f"{median_ms(daemon, 'explain', '--zone', name):.0f} ms, of {zones:,} zones")
        daemon.run(PROFCTL, "record", "--", FRAMES, 10_000)
        report("explain the worst frame", f"{median_ms(daemon, 'explain'):.0f} ms, of 10,000 "
               f"frames and {daemon.last_run()['zones']:,} zones")


BENCHMARKS: dict[str, Callable[[], None]] = {
    "short-diff": bench_short_diff, "diff": bench_diff, "explain": bench_explain}
