"""Whether reading costs what its range holds, wherever that lies and however much is open."""
import statistics
from typing import Callable

from bench import BUILD, MIB, PROFCTL, Daemon, measure_command, report

RANGES = BUILD / "tests/bench/ranges"
MS = 1_000_000
PERFETTO = ["export", "--format", "perfetto", "-o", "/dev/null"]
SPANS = ["sql", "SELECT count(*) FROM spans"]
READERS = {"query": ["query"], "frames": ["frames"], "locks": ["locks"], "sql, of spans": SPANS,
           "export to Perfetto": PERFETTO}
# What is open, the smaller number of them, and the question about them.
OPEN_THINGS = [("spans", 13_000, SPANS), ("locks", 50_000, ["locks"]),
               ("blocks", 50_000, ["memory"]), ("flows", 50_000, ["flows"]),
               ("frames", 5_000, ["frames"]), ("fibers", 1_500, ["fibers"])]


def ms_at(daemon: Daemon, reader: list[str], since: int) -> float:
    return 1000 * daemon.seconds(PROFCTL, *reader, "--db", daemon.store,
                                 "--since", f"{since}ns", "--until", f"{since + MS}ns")


def compare_ends(frames: int, zones_a_lock: int) -> None:
    """Each end is 15 different milliseconds within 3% of it, in turns with the other end's."""
    with Daemon("[store]\nmax_size = none\n") as daemon:
        daemon.run(PROFCTL, "record", "--", RANGES, "game", frames, zones_a_lock)
        run = daemon.last_run()
        daemon.stop()
        report(f"1 ms of {run['zones']:,} zones", f"a lock every {zones_a_lock:,} zones")
        offsets = [run["duration_ns"] * turn // 500 for turn in range(1, 16)]
        for name, reader in READERS.items():
            last = run["duration_ns"] - MS
            turns = [(ms_at(daemon, reader, offset), ms_at(daemon, reader, last - offset))
                     for offset in offsets]
            early, late = map(statistics.median, zip(*turns))
            report(f"  {name}", f"{early:.1f} ms near the start, {late:.1f} near the end",
                   "within 2 x", max(early, late) <= 2 * min(early, late))


def bench_ranges() -> None:
    compare_ends(50_000, 2_000)
    compare_ends(5_000, 50)


def cost_of(kind: str, count: int, readers: list[list[str]]) -> list[tuple[float, float]]:
    """Each reader's least seconds of three, and its peak MiB."""
    with Daemon() as daemon:
        daemon.run(PROFCTL, "record", "--", RANGES, kind, count)
        assert daemon.last_run()["lost"] == 0
        daemon.stop()
        return [min(measure_command(daemon, PROFCTL, *reader, "--db", daemon.store)
                    for _ in range(3)) for reader in readers]


def bench_open() -> None:
    for kind, count, question in OPEN_THINGS:
        small, large = (cost_of(kind, size, [question, PERFETTO]) for size in (count, 10 * count))
        for reader, before, after in zip((question, PERFETTO), small, large):
            time, memory = after[0] / before[0], after[1] / before[1]
            report(f"10 x {count:,} open {kind}: {reader[0]}",
                   f"{time:.1f} x the time ({after[0]:.2f} s), {memory:.1f} x the memory",
                   "10 x", max(time, memory) <= 10)
    few, many = 100_000, 1_100_000
    (_, before_mib), (_, after_mib) = (cost_of("released", count, [["locks", "--top", "20"]])[0]
                                       for count in (few, many))
    each = (after_mib - before_mib) * MIB / (many - few)
    report("a released lock, in `locks`", f"{each:.0f} bytes", "under 100", each < 100)


BENCHMARKS: dict[str, Callable[[], None]] = {"ranges": bench_ranges, "open": bench_open}
