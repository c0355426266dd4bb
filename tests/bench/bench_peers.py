"""The same workloads under profd and its peers, taking turns."""
import os
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Callable

from bench import BUILD, COSTS, DUKTAPE, MIB, SOURCE, report
from peers_tools import SOURCES, TOOLS, Tool, Workload, run
from peers_trial import ISOLATED, Trial, run_trial

ZONES = int(os.environ.get("BENCH_PEERS_ZONES", "2000000"))
ROUNDS = int(os.environ.get("BENCH_PEERS_ROUNDS", "3"))
ZONES_IN_A_DUKTAPE_ROUND = 3_400_000

WORKLOADS = {
    "empty zones": Workload(["flat", str(ZONES)]),
    "Duktape": Workload(["duktape", str(DUKTAPE[1]),
                         str(max(1, ZONES // ZONES_IN_A_DUKTAPE_ROUND))]),
    "1 M zones/s": Workload(["paced", str(ZONES // 2)]),
    "two threads": Workload(["two-threads", str(ZONES)], threads=2),
    "eight processes": Workload(["flat", str(ZONES // 8)], processes=8),
}
# Each with its decimals. Less is better in all of them.
COLUMNS = {"median ns": 1, "x floor": 2, "mean ns": 1, "all CPU ns": 1, "program MiB": 1,
           "collector MiB": 1, "disk bytes": 2, "lost": 0, "top 20 ms": 0}
LEGEND = """\
ns and bytes are for each zone, less the workload's own. The median is of batches of 1,000 (Duktape
is one batch); the mean has every stall and wait for a core in it. All CPU includes the collector,
and program MiB the shared buffers."""

Row = dict[str, float]


def build(folder: Path) -> list[Tool]:
    """Returns the tools that are installed, after the one that stands for no tool."""
    run("cc", "-O2", "-D_GNU_SOURCE", f"-I{SOURCE}", "-c", SOURCES / "workloads.c", "-o",
        folder / "workloads.o")
    run("cc", "-O2", "-Dmain=duktape_main", "-I/usr/share/duktape", "-c",
        SOURCE / "tests/programs/duktape/runner.c", "-o", folder / "runner.o")
    common: list[object] = [folder / "workloads.o", folder / "runner.o", "-pthread",
                            *BUILD.glob("tests/programs/duktape/duktape-instrumented.p/*.o"),
                            "-Wl,--wrap=__cyg_profile_func_enter"]
    tools = []
    for tool in (kind(folder) for kind in TOOLS.values()):
        if missing := tool.missing():
            print(f"{tool.name}: not run, for lack of {missing}")
            continue
        tool.build(common)
        tools.append(tool)
        if tool.describe():
            print(f"{tool.name}: {tool.describe()}", flush=True)
    return tools


def measure_floor() -> float:
    batches = run("env", "PROFD_ENABLE=0", COSTS, "zone", 50).splitlines()
    return statistics.median(float(batch.split()[0]) for batch in batches)


def make_row(tool: Tool, trial: Trial, alone: Trial, floor: float) -> Row:
    median = trial.median_ns - alone.median_ns
    row = {"median ns": median, "x floor": median / floor, "mean ns": trial.mean_ns - alone.mean_ns,
           "lost": abs(trial.written - trial.stored)}
    if tool.has_collector:
        row |= {"all CPU ns": trial.cpu_ns - alone.cpu_ns,
                "program MiB": trial.program_bytes / MIB,
                "collector MiB": trial.collector_bytes / MIB,
                "disk bytes": trial.disk_bytes / trial.written, "top 20 ms": 1000 * trial.rank_s}
    return row


def combine(rounds: list[Row]) -> Row:
    """The median of each column, but the worst loss."""
    return {column: round((max if column == "lost" else statistics.median)(
        [row[column] for row in rounds]), COLUMNS[column]) for column in rounds[0]}


def compare(workload: Workload, none: Tool, tools: list[Tool]) -> tuple[str, dict[str, Row]]:
    rounds: dict[str, list[Row]] = defaultdict(list)
    floors = []
    for turn in range(ROUNDS):
        alone = run_trial(none, workload)
        floors.append(measure_floor())
        for tool in tools[turn % len(tools):] + tools[:turn % len(tools)]:
            if tool.has_collector or turn == 0:
                rounds[tool.name].append(make_row(tool, run_trial(tool, workload), alone,
                                                  floors[-1]))
    return (f"{alone.written:,} zones; the floor is {statistics.median(floors):.1f} ns",
            {tool.name: combine(rounds[tool.name]) for tool in tools})


def spell(row: Row, column: str) -> str:
    return f"{row[column]:,.{COLUMNS[column]}f}" if column in row else "-"


def print_table(rows: dict[str, Row]) -> None:
    lines = [["", *COLUMNS]] + [[name, *(spell(row, column) for column in COLUMNS)]
                                for name, row in rows.items()]
    widths = [max(map(len, cells)) for cells in zip(*lines)]
    for name, *cells in lines:
        print(f"  {name:<8}", *(cell.rjust(width + 1) for cell, width in zip(cells, widths[1:])),
              flush=True)


def find_defeats(rows: dict[str, Row]) -> list[tuple[str, str]]:
    """Returns each column in which a peer does better, with the figures."""
    ours, defeats = rows["profd"], []
    for column in COLUMNS:
        better = [f"{name} {spell(row, column)}" for name, row in rows.items()
                  if column in row and row[column] < ours[column]]
        if better and column != "x floor":
            defeats.append((column, f"profd {spell(ours, column)}; {', '.join(better)}"))
    return defeats


def bench_peers() -> None:
    if subprocess.run([*ISOLATED, "true"], check=False).returncode != 0:
        report("side by side", "not run: there are no user namespaces to run the tools in")
        return
    # Not in /tmp, which may be memory.
    with tempfile.TemporaryDirectory(prefix="profd-bench-", dir="/var/tmp") as folder:
        none, *tools = build(Path(folder))
        print(f"Medians of {ROUNDS} rounds, and the worst loss.\n{LEGEND}")
        defeats = []
        for name, workload in WORKLOADS.items():
            heading, rows = compare(workload, none, tools)
            print(f"\n{name}: {heading}")
            print_table(rows)
            defeats += [(f"  {name}, {column}", figures) for column, figures in find_defeats(rows)]
    print("\nprofd loses:" if defeats else "\nprofd loses nowhere to the peers that ran")
    for defeat in defeats:
        report(*defeat)


BENCHMARKS: dict[str, Callable[[], None]] = {"peers": bench_peers}
