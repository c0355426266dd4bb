"""Call stacks beside libunwind, --memory beside heaptrack, and the cost of sampling."""
import re
import shutil
import statistics
from collections import Counter
from pathlib import Path
from typing import Callable

from bench import BUILD, MIB, PROFCTL, Daemon, report

COSTS = BUILD / "tests/bench/memory-costs"
# Lua allocates each string and table by itself, and os.exit() leaves them allocated.
LUA = ["lua5.4", "-e", """
    kept = {}
    for round = 1, 300000 do
        local words = {}
        for i = 1, 4 do words[i] = ("word" .. round + i):rep(1 + i % 5) end
        table.sort(words)
        kept[round % 5000 + 1] = {words, (table.concat(words, " "):gsub("%d+", "<%0>"))}
    end
    os.exit(0)"""]
TURNS = 5


def bench_stack(daemon: Daemon) -> None:
    batches = [line.split() for line in daemon.run(COSTS, "stack").splitlines()]
    own, other = (statistics.median(float(batch[side]) for batch in batches) for side in (0, 1))
    report("a warm stack of 30 frames", f"{own:.0f} ns; {own / other:.2f} times libunwind's "
           f"{other:.0f} ns", "1.5 times", own <= 1.5 * other)


def bench_sampling(daemon: Daemon) -> None:
    def ns(*wrapper: object) -> float:
        return statistics.median(map(float, daemon.run(*wrapper, COSTS, "malloc").split()))

    turns = [(ns(), ns(PROFCTL, "record", "--memory=sampled", "--")) for _ in range(TURNS)]
    added = statistics.median(sampled - alone for alone, sampled in turns)
    report("sampled, for each malloc and free", f"{added:+.1f} ns on "
           f"{statistics.median(alone for alone, _ in turns):.1f} ns", "+10 ns", added <= 10)


def leaks_by_function(folded: str) -> Counter[str]:
    """The bytes in and below each of Lua's exported functions, which both tools can name."""
    leaks: Counter[str] = Counter()
    for line in folded.splitlines():
        stack, size = line.rsplit(" ", 1)
        names = {frame.split(" ")[0] for frame in stack.split(";")}
        leaks.update({name: int(size) for name in names if re.fullmatch(r"lua\w+", name)})
    return +leaks


def bench_heaptrack(daemon: Daemon) -> None:
    if not shutil.which("heaptrack") or not shutil.which(LUA[0]):
        report("--memory beside heaptrack", "heaptrack or Lua is missing")
        return
    folder = Path(daemon.folder.name)
    own_file, folded = folder / "lua.profd", folder / "leaked.txt"
    ways: dict[str, list[object]] = {
        "alone": [*LUA], "profd": [PROFCTL, "record", "--memory", "-o", own_file, "--", *LUA],
        "heaptrack": ["heaptrack", "-o", folder / "heaptrack", *LUA]}
    turns = []
    for _ in range(TURNS):
        own_file.unlink(missing_ok=True)
        turns.append({name: daemon.seconds(*words) for name, words in ways.items()})
    alone, own, other = (statistics.median(turn[name] for turn in turns) for name in ways)
    other_file, = folder.glob("heaptrack.*")
    count = daemon.ask("memory", "--db", own_file)["rows"][0]["count"]
    report(f"Lua, with {count:,} allocations", f"{own:.2f} s; heaptrack {other:.2f} s; "
           f"alone {alone:.2f} s", "heaptrack's", own < other)
    own_size, other_size = own_file.stat().st_size, other_file.stat().st_size
    report("  its file", f"{own_size / MIB:.2f} MiB; heaptrack {other_size / MIB:.2f} MiB",
           "heaptrack's", own_size < other_size)
    daemon.run("heaptrack_print", other_file, "--flamegraph-cost-type", "leaked", "-F", folded,
               "--disable-builtin-suppressions")
    theirs = leaks_by_function(folded.read_text())
    ours = leaks_by_function(daemon.run(PROFCTL, "export", "--db", own_file, "--format", "folded",
                                        "--heap", "live"))
    names = set(ours) | set(theirs)
    differing = sorted(name for name in names if ours[name] != theirs[name])
    report("  leaked bytes by function", f"equal for {len(names) - len(differing)} of {len(names)}",
           "all", bool(names) and not differing)
    for name in differing:
        report(f"    {name}", f"{ours[name]:,}; heaptrack {theirs[name]:,}")


def bench_stacks() -> None:
    with Daemon() as daemon:
        bench_stack(daemon)
        bench_sampling(daemon)
        bench_heaptrack(daemon)


BENCHMARKS: dict[str, Callable[[], None]] = {"stacks": bench_stacks}
