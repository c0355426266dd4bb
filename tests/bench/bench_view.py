"""How fast `profctl view` opens, moves and follows in a browser, and what outlines cost."""
import contextlib
import os
import random
import shutil
import sqlite3
import statistics
import time
from pathlib import Path
from typing import Any, Callable, NamedTuple

from bench import BUILD, PROFCTL, PROFD, SOURCE, Daemon, report
from view_tabs import (OURS, PERFETTO_UI, PERFETTOS, TIMELINE, Tab, new_tab, serve_perfetto,
                       status_mib, view)

ZONES = int(float(os.environ.get("BENCH_VIEW_ZONES", "1e9")))
MOVES = int(os.environ.get("BENCH_VIEW_MOVES", "300"))
TURNS = int(os.environ.get("BENCH_VIEW_TURNS", "5"))
GAME = BUILD / "tests/bench/view/game"
PLAIN_PROFD = BUILD / "tests/bench/view/profd-without-outlines"
NO_CAP = "[store]\nmax_size = none\n"
NARROWEST_NS, MS = 10_000, 1_000_000

Sight = tuple[int, int]


class Figures(NamedTuple):
    open_ms: float
    median_ms: float
    p99_ms: float
    frame_rate: float
    server_mib: float
    tab_mib: float


# For each of those: its name, its unit, its target, and whether more is better.
TARGETS = [("to the first full drawing", "ms", 1000, False),
           ("a zoom or pan, median", "ms", 100, False),
           ("a zoom or pan, p99", "ms", 300, False),
           ("drawing while moving", "frames/s", 50, True),
           ("the server's memory", "MiB", 200, False),
           ("the tab's memory", "MiB", 300, False)]


def p99_of(values: list[float]) -> float:
    return sorted(values)[len(values) * 99 // 100]


def plan_moves(daemon: Daemon, duration_ns: int, count: int) -> list[Sight]:
    """Dives to one random zone of the main thread after another. At each level it zooms by four to
    the time beside the zone, and then pans onto it."""
    chance = random.Random(1)
    moves: list[Sight] = []
    while len(moves) < count:
        # The ends are left out, since viewers differ in where they put them.
        after = round(duration_ns * chance.uniform(0.15, 0.75))
        moment = daemon.ask("calls", "--db", daemon.store, "--thread", "main", "--starts-after",
                            f"{after}ns", "--sort", "earliest", "--top", 1)["rows"][0]["start_ns"]
        span = round(duration_ns / chance.uniform(4, 16))
        while span > NARROWEST_NS:
            start = min(moment - span // 2, duration_ns - span)
            beside = start + (span if moment < duration_ns / 2 else -span)
            moves += [(beside, beside + span), (start, start + span)]
            span //= 4
    return moves[:count]


def explore(tab: Tab, moves: list[Sight]) -> tuple[float, float, float]:
    """Returns the median and the p99 of the moves, and the frames a second."""
    rate = tab.frames_a_second()
    tab.drawn_at()
    times = [tab.move_ms(*sight) for sight in moves]
    return statistics.median(times), p99_of(times), rate


def measure_ours(daemon: Daemon, moves: list[Sight]) -> tuple[Figures, float]:
    """Also returns the ms of the very first opening."""
    openings = []
    with new_tab(OURS) as tab:
        for turn in range(1, TURNS + 1):
            tab.call("Page.navigate", url="about:blank")
            began = time.time()
            with view(daemon, "--db", str(daemon.store)) as server:
                tab.open(server.address)
                openings.append(1000 * (tab.drawn_at() - began))
                if turn == TURNS:
                    tab.lower_panels()
                    with tab.watching_memory():
                        moving = explore(tab, moves)
                    server_mib = status_mib(server.process.pid, "VmHWM")
        return Figures(statistics.median(openings), *moving, server_mib, tab.peak_mib), openings[0]


def measure_perfetto(ui: Path, trace: Path, zones: int, moves: list[Sight]) -> Figures:
    with serve_perfetto(ui, trace) as address, new_tab(PERFETTOS) as tab:
        began = time.time()
        tab.open(address)
        with tab.watching_memory():
            tab.drawn_at()
            tab.run("globals.commandManager.runCommand('perfetto.CoreCommands#ExpandAllGroups');")
            open_ms = 1000 * (tab.drawn_at() - began)
            moving = explore(tab, moves)
        slices = tab.run("""const [engine] = globals.engines.values();
                            const rows = await engine.query('SELECT count(*) AS n FROM slice');
                            return rows.firstRow({n: 0}).n;""")
        assert slices >= zones, f"Perfetto has only {slices} slices"
        return Figures(open_ms, *moving, 0, tab.peak_mib)


def record(daemon: Daemon, zones: int) -> tuple[Any, float]:
    """Returns the run and the daemon's CPU ns for each zone, and stops the daemon."""
    cpu_before = daemon.cpu_ns()
    daemon.run(PROFCTL, "record", "--", GAME, zones)
    cpu_ns = daemon.cpu_ns() - cpu_before
    run = daemon.last_run()
    assert run["lost"] == 0 and run["zones"] >= zones, run
    daemon.stop()
    return run, cpu_ns / run["zones"]


def store_bytes(store: Path) -> tuple[int, int]:
    """The pages in use: those of outlines, and the rest."""
    with contextlib.closing(sqlite3.connect(f"file:{store}?mode=ro", uri=True)) as connection:
        outlines, whole = connection.execute("""
            SELECT (SELECT total(pgsize) FROM dbstat WHERE name IN
                       (SELECT name FROM sqlite_schema WHERE tbl_name LIKE '%outline')),
                   (page_count - freelist_count) * page_size
            FROM pragma_page_count, pragma_freelist_count, pragma_page_size""").fetchone()
    return outlines, whole - outlines


def measure_size(zones: int) -> Figures:
    with Daemon(NO_CAP) as daemon:
        run, _ = record(daemon, zones)
        figures, first_ms = measure_ours(daemon, plan_moves(daemon, run["duration_ns"], MOVES))
        outlines, rest = store_bytes(daemon.store)
    report(f"view of {run['zones']:,} zones",
           f"{run['duration_ns'] / 1e9:.1f} s of them; first opened in {first_ms:,.0f} ms")
    for (what, unit, target, is_least), figure in zip(TARGETS, figures):
        report(f"  {what}", f"{figure:,.0f} {unit}", str(target),
               figure >= target if is_least else figure <= target)
    report("  outlines, in the store",
           f"+{outlines / rest:.1%} on {rest / run['zones']:.2f} bytes a zone", "+15%",
           0 < outlines <= 0.15 * rest)
    return figures


def compare_sizes() -> None:
    small, large = measure_size(ZONES // 10), measure_size(ZONES)
    report("10 x the zones", "how many times worse")
    for (what, _, _, is_least), before, after in zip(TARGETS, small, large):
        ratio = before / after if is_least else after / before
        report(f"  {what}", f"{ratio:.2f} x", "1.5", ratio <= 1.5)


def delays_ms(frames: list[tuple[int, int]], zero_ms: float) -> list[float]:
    """For each millisecond of the run, how much later a frame first showed it."""
    delays: list[float] = []
    for painted_ms, end_ns in frames:
        delays += [painted_ms - zero_ms - moment for moment in range(len(delays), end_ns // MS)]
    return delays


def follow() -> None:
    with Daemon(NO_CAP) as daemon, view(daemon) as server, new_tab(OURS) as tab:
        tab.open(server.address)
        tab.drawn_at()
        tab.each_frame(f"Number({TIMELINE}.dataset.storedEnd ?? 0)")
        daemon.run(GAME, max(ZONES // 10, 10**7), "paced")
        run, listing = daemon.last_run(), server.get("timeline")
        tab.run(f"""while (noted.at(-1)[1] < {listing["end_ns"]} && Date.now() < deadline)
                        await afterFrame();""")
        zero_ms = (int(listing["origin"]) + time.time_ns() - time.monotonic_ns()) / MS
        delays = delays_ms(tab.frames(), zero_ms)
    rate = (run["zones"] + run["lost"]) / run["duration_ns"] * 1000
    report(f"event to the screen, at {rate:.1f} M zones/s",
           f"median {statistics.median(delays):.0f} ms, p99 {p99_of(delays):.0f}; "
           f"{run['lost']:,} lost", "200 at p99, none lost",
           p99_of(delays) <= 200 and not run["lost"] and rate >= 9.8)


def cpu_of(program: Path) -> float:
    with Daemon(NO_CAP, program=program) as daemon:
        cpu_ns = record(daemon, ZONES // 25)[1]
        with contextlib.closing(sqlite3.connect(daemon.store)) as store:
            assert (program == PROFD) == bool(store.execute("SELECT 1 FROM outline").fetchone())
        return cpu_ns


def weigh_outlines() -> None:
    turns = [(cpu_of(PROFD), cpu_of(PLAIN_PROFD)) for _ in range(TURNS)]
    added = sorted(outlined / plain - 1 for outlined, plain in turns)
    report("outlines, in the daemon's CPU",
           f"{statistics.median(added):+.1%} ({added[0]:+.0%} to {added[-1]:+.0%}) on "
           f"{statistics.median(plain for _, plain in turns):.0f} ns a zone", "+10%",
           statistics.median(added) <= 0.1)


def compare_with_perfetto() -> None:
    ui = next(SOURCE.glob(PERFETTO_UI), None)
    if ui is None:
        report("Perfetto's UI", "it is missing; ./dev oracles installs it")
        return
    with Daemon() as daemon:
        run, _ = record(daemon, ZONES // 200)
        trace = Path(daemon.folder.name, "trace")
        daemon.run(PROFCTL, "export", "--db", daemon.store, "--format", "perfetto", "-o", trace)
        moves = plan_moves(daemon, run["duration_ns"], MOVES // 3)
        ours, _ = measure_ours(daemon, moves)
        theirs = measure_perfetto(ui, trace, run["zones"], moves)
    report(f"view of {run['zones']:,} zones", "profd; Perfetto's UI")
    for (what, unit, _, _), our, their in zip(TARGETS, ours, theirs):
        report(f"  {what}", f"{our:,.0f} {unit}; " + (f"{their:,.0f}" if their else "none"))


def bench_view() -> None:
    if not shutil.which("chromium"):
        report("the viewer", "Chromium is missing; ./dev oracles installs it")
        return
    compare_sizes()
    follow()
    weigh_outlines()
    compare_with_perfetto()


BENCHMARKS: dict[str, Callable[[], None]] = {"view": bench_view}
