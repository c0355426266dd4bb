"""What the viewer's tracks other than zones cost: their list, their tiles and their outlines."""
import os
import random
import statistics
import time
from pathlib import Path
from typing import Any, Callable

from bench import BUILD, PROFCTL, Daemon, report
from bench_view import NO_CAP, p99_of, store_bytes
from view_tabs import ViewServer, view

EVENTS = int(float(os.environ.get("BENCH_TRACKS_EVENTS", "3e7")))
OTHER_EVENTS = BUILD / "tests/bench/view/other-events"
EVENTS_A_FRAME, TILE_SHIFT, TRACKS_IN_SIGHT, TILES_A_LEVEL = 215, 9, 40, 10


def timed_ms(server: ViewServer, route: str, **arguments: Any) -> float:
    began = time.perf_counter()
    status, body = server.fetch(route, **arguments)
    assert status == 200, body
    return 1000 * (time.perf_counter() - began)


def time_tiles(server: ViewServer, listing: Any, levels: range) -> list[float]:
    draw, process = random.Random(1), listing["processes"][0]
    tracks = [f"{track['kind']}:{track['key']}" for track in process["tracks"]
              if track["kind"] != "zones"][:TRACKS_IN_SIGHT]
    return [timed_ms(server, "tile", process=process["id"], level=level, tracks=",".join(tracks),
                     index=int(listing["origin"]) + draw.randrange(listing["end_ns"])
                     >> level + TILE_SHIFT)
            for level in levels for _ in range(TILES_A_LEVEL)]


def measure_view(daemon: Daemon, store: Path, what: str) -> None:
    began = time.perf_counter()
    with view(daemon, "--db", str(store)) as server:
        state = server.get("changes")
        while state["preparing"]:
            state = server.get("changes", after=state["version"])
        report(f"  {what}", f"all outlined after {time.perf_counter() - began:.2f} s")
        listing = server.get("timeline")
        report("    the list of tracks", f"{timed_ms(server, 'timeline'):.1f} ms for"
               f" {len(listing['processes'][0]['tracks']):,}")
        top = listing["end_ns"].bit_length() - TILE_SHIFT
        for name, levels, target in (("zoomed out", range(top - 4, top + 1), 100),
                                     ("at all other levels", range(4, top - 4), 300)):
            times = time_tiles(server, listing, levels)
            report(f"    a tile {name}",
                   f"median {statistics.median(times):.1f} ms, p99 {p99_of(times):.1f}",
                   f"{target} at p99", p99_of(times) <= target)


def bench_tracks() -> None:
    for threads in 4, 2000:
        with Daemon(NO_CAP) as daemon:
            frames = max(EVENTS // EVENTS_A_FRAME // threads, 1)
            daemon.run(PROFCTL, "record", "--", OTHER_EVENTS, frames, threads)
            assert daemon.last_run()["lost"] == 0
            daemon.stop()
            report(f"{frames * threads * EVENTS_A_FRAME:,} events, no zones", f"{threads} threads")
            measure_view(daemon, daemon.store, "as the daemon left it")
            # The daemon's indexer lags behind such a program, but a copy has all its outlines.
            copy = Path(daemon.folder.name, "copy.db")
            daemon.run(PROFCTL, "export", "--db", daemon.store, "--format", "profd", "-o", copy)
            measure_view(daemon, copy, "a copy")
            outlines, rest = store_bytes(copy)
            report("    outlines, in the store", f"+{outlines / rest:.1%}", "+15%",
                   0 < outlines <= 0.15 * rest)


BENCHMARKS: dict[str, Callable[[], None]] = {"tracks": bench_tracks}
