"""How often the gates of `compare` and `diff` are wrong, and how long `explain` takes."""
import contextlib
import multiprocessing
import os
import random
import shlex
import subprocess
import time
from collections import Counter
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Callable, Iterator

from bench import BUILD, MIB, PROFCTL, TIMEOUT_S, Daemon, median_ms, record_duktape, report

WORKLOAD = BUILD / "tests/bench/compare/workload"
FIVE_ZONES = BUILD / "tests/bench/compare/five-zones"
FRAMES = BUILD / "tests/bench/compare/many-frames"
RULES = ("p50>10%", "self>10%")


def gate(command: str, base: object, new: object, rule: str) -> int:
    status = subprocess.run([PROFCTL, command, str(base), str(new), "--fail-if", rule], check=False,
                            stdout=subprocess.DEVNULL, timeout=TIMEOUT_S).returncode
    if status not in (0, 1, 3):
        raise RuntimeError(f"profctl {command} ended with status {status}")
    return status


def describe(passed: int, failed: int, unknown: int) -> str:
    return f"{failed} of {passed + failed + unknown} fail, {passed} pass, {unknown} cannot tell"


def make_load(seed: int) -> None:
    """Computes, copies memory or sleeps, each for a random time of 1 ms to 1 s."""
    choices = random.Random(seed)
    source, target = bytes(8 * MIB), bytearray(8 * MIB)
    while True:
        seconds, kind = 10 ** choices.uniform(-3, 0), choices.choice(("compute", "copy", "sleep"))
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            if kind == "copy":
                target[:] = source
            elif kind == "sleep":
                time.sleep(seconds)


@contextlib.contextmanager
def varying_load(n_processes: int) -> Iterator[None]:
    processes = [multiprocessing.Process(target=make_load, args=(seed,), daemon=True)
                 for seed in range(n_processes)]
    for process in processes:
        process.start()
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.join()


def five_zones(slower: set[int]) -> str:
    return shlex.join([str(FIVE_ZONES), *("111" if zone in slower else "100" for zone in range(5))])


def measure_turns(machine: str, trials: int, at_once: int) -> None:
    cases: dict[str, Callable[[int], set[int]]] = {
        "equal": lambda trial: set(),
        "one zone +11%": lambda trial: {trial % 5},
        "all zones +11%": lambda trial: set(range(5))}
    for name, slower in cases.items():
        start = time.perf_counter()
        with ThreadPool(at_once) as pool:
            statuses = Counter(pool.starmap(gate, [
                ("compare", five_zones(set()), five_zones(slower(trial)), "p50>5%")
                for trial in range(trials)], chunksize=1))
        passed, failed, unknown = (statuses[status] for status in (0, 1, 3))
        target, met = (("1% fail, 10% cannot tell",
                        100 * failed <= trials and 10 * unknown <= trials)
                       if name == "equal" else ("95% fail", 100 * failed >= 95 * trials))
        report(f"compare, {machine}, {name}", f"{describe(passed, failed, unknown)}; "
               f"{(time.perf_counter() - start) / trials:.2f} s", target, met)


def bench_compare(trials: int = 100) -> None:
    measure_turns("idle", trials, 1)
    cores = len(os.sched_getaffinity(0))
    with varying_load(cores):
        measure_turns("loaded", trials, cores)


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
        statuses.update((rule, name, gate("diff", files["base"], files[name], rule))
                        for rule in RULES for name in ("equal", "slower"))
    for rule in RULES:
        for name in ("equal", "slower"):
            passed, failed, unknown = (statuses[rule, name, status] for status in (0, 1, 3))
            report(f"{rule}, {name}, {repeats} x {frames} frames",
                   describe(passed, failed, unknown), "at most 2% fail" if name == "equal" else "",
                   100 * failed <= 2 * trials)


def bench_short_diff(trials: int = 100) -> None:
    with Daemon() as daemon:
        for repeats in (10, 1):
            measure_gate(daemon, repeats, 20, trials)


def bench_diff(trials: int = 100) -> None:
    """With recordings of some seconds."""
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
    "compare": bench_compare, "short-diff": bench_short_diff, "diff": bench_diff,
    "explain": bench_explain}
