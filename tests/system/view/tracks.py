"""tracks.py CHECK [ARGUMENT...]: holds the tracks other than zones to track_model.py."""
import json
import random
import signal
import struct
import subprocess
import sys
from collections import Counter, defaultdict
from itertools import pairwise
from math import isclose
from pathlib import Path
from typing import Any, NamedTuple

from track_model import FLOW_STEP, Item, TrackName, Tracks
from view_server import TIMEOUT_S, ViewServer, profctl, wait_until

TILE_SHIFT, TILE_ROWS = 9, 64
GOES_ON, IS_CUT, COARSE, DETAIL_SHIFT = 2, 3, 8, 4
LOCK_IS_WAIT, WARNING = 2, 3
LOSSES, MISSES, TRIMMED = range(3)
TILES_A_PROCESS = 16


class Box(NamedTuple):
    row: int
    start: float
    duration: float
    count: int
    busy: float
    flags: int
    site: int
    label: int | str


def name_of(track: dict[str, Any]) -> TrackName:
    return track["kind"], track["tid"] or track["name"]


def wait_for_listing(server: ViewServer, **arguments: Any) -> Any:
    wait_until(lambda: not server.get("changes", **arguments)["preparing"])
    return server.get("timeline", **arguments)


class Tile:
    """All rows of all of a process's tracks but zones, at the time from the listing's origin."""

    def __init__(self, server: ViewServer, listing: Any, process: Any, level: int, time: int):
        origin, shift = int(listing["origin"]), level + TILE_SHIFT
        self.level, index = level, origin + time >> shift
        self.start = (index << shift) - origin
        self.end = self.start + (1 << shift)
        self.cells: dict[TrackName, list[Any]] = defaultdict(list)
        self.names = {f"{track['kind']}:{track['key']}": name_of(track)
                      for track in process["tracks"] if track["kind"] not in ("zones", "fiber")}
        first_row, height = 0, 1
        while first_row < height:
            status, body = server.fetch("tile", process=process["id"], level=level, index=index,
                                        tracks=",".join(self.names), first_row=first_row)
            assert status == 200, body
            header = self.decode(body)
            first_row, height = first_row + TILE_ROWS, max(header["heights"].values())
        self.is_final = header["final"]

    def decode(self, body: bytes) -> Any:
        cells_start = 4 + int.from_bytes(body[:4], "little")
        header = json.loads(body[4:cells_start])
        for kind, key, row, offset, count in header["rows"]:
            layout = struct.Struct("<4d" if kind in ("plot", "memory") else "<ffIIfI")
            cells = layout.iter_unpack(body[cells_start + offset:][:count * layout.size])
            self.cells[self.names[f"{kind}:{key}"]] += (
                cells if kind in ("plot", "memory")
                else (make_box(kind, row, cell, header["sites"]) for cell in cells))
        return header

    def length_shown(self, item: Item) -> int:
        return min(item.end, self.end) - max(item.start, self.start)

    def check_boxes(self, track: TrackName, items: list[Item]) -> None:
        """Each bucket is summed over the rows, since the model has none."""
        bucket = 1 << self.level
        shown = [Item(start, end, label) for start, end, label in items if start < self.end
                 and (start >= self.start or end > self.start and end - start >= bucket)]
        wanted, drawn = defaultdict(list), defaultdict(list)
        for item in shown:
            wanted[max(item.start - self.start, 0) >> self.level].append(item)
        for box in self.cells[track]:
            assert not box.flags & COARSE, box
            drawn[int(box.start) >> self.level].append(box)
        assert drawn.keys() == wanted.keys(), sorted(drawn.keys() ^ wanted.keys())
        for place, own in wanted.items():
            self.check_bucket(track[0], drawn[place], own)
        wide = sorted(box for box in self.cells[track] if box.duration > bucket * 1.001)
        for before, after in pairwise(wide):
            assert before.row != after.row or (
                before.start + before.duration <= after.start + bucket / 1000), (before, after)
        starts = sorted(max(item.start - self.start, 0) for item in shown
                        if self.length_shown(item) > bucket * 1.001)
        for given, start in zip(sorted(box.start for box in wide), starts, strict=True):
            assert abs(given - start) <= bucket / 1000, (given, start)

    def check_bucket(self, kind: str, boxes: list[Box], items: list[Item]) -> None:
        durations = [item.end - item.start for item in items]
        labels = [item.label for item in items]
        assert sum(box.count for box in boxes) == len(items), (boxes, items)
        assert not Counter(box.label for box in boxes) - Counter(labels), (boxes, items)
        if kind == "events":
            worst = max((label for label in labels if label != FLOW_STEP), default=0)
            assert worst < WARNING or boxes[0].label == worst, (boxes, items)
        # Outlines round these for narrow items, once at each merge.
        tolerance = 1e-6 if min(durations) >> self.level else 0.1
        # The length of an item that ends long after the tile may be unknown.
        assert any(box.flags & GOES_ON and not box.busy for box in boxes) or isclose(
            sum(box.busy for box in boxes), sum(durations), rel_tol=tolerance), (boxes, items)
        # An outline moves a narrow item to its bucket's start, where the tile's end cuts less.
        if min(durations) >> self.level or not any(item.end > self.end for item in items):
            assert isclose(max(box.duration for box in boxes), max(map(self.length_shown, items)),
                           rel_tol=tolerance), (boxes, items)

    def check_values(self, track: TrackName, values: list[tuple[int, float]]) -> None:
        buckets: dict[int, list[tuple[int, float]]] = defaultdict(list)
        for time, value in values:
            if time < self.start:
                buckets[-1] = [(time, value)]
            elif time < self.end:
                buckets[time - self.start >> self.level].append((time, value))
        wanted = [(max(own[-1][0] - self.start, -1), min(value for _, value in own),
                   max(value for _, value in own), own[-1][1]) for own in buckets.values()]
        assert [(max(time, -1), *rest) for time, *rest in self.cells[track]] == wanted

    def check(self, tracks: Tracks) -> None:
        for check, contents in (self.check_boxes, tracks.items), (self.check_values, tracks.values):
            for track, own in contents.items():
                try:
                    check(track, own)
                except (AssertionError, ValueError) as error:
                    error.add_note(f"{track} at level {self.level} from {self.start}")
                    raise


def make_box(kind: str, row: int, cell: tuple[Any, ...], sites: dict[str, Any]) -> Box:
    start, duration, site, count, busy, flags = cell
    detail = flags >> 24 + DETAIL_SHIFT
    label = (detail if kind in ("cpu", "events", "gaps")
             else ("wait" if detail & LOCK_IS_WAIT else "hold") if kind == "locks"
             else sites[str(site)][0] if site else "")
    return Box(row, start, duration, count, busy, flags >> 24, site, label)


def whole_level(listing: Any) -> int:
    """The lowest at which one tile has all of the listing's time."""
    origin = int(listing["origin"])
    return max((origin ^ origin + listing["end_ns"]).bit_length() - TILE_SHIFT, 0)


def check_tiles(server: ViewServer, listing: Any, tracks: Tracks, seed: int) -> None:
    """Around random items, from the whole run down to single nanoseconds."""
    draw, process = random.Random(seed), tracks.process
    listed = {name_of(track) for track in process["tracks"]}
    assert not (tracks.items.keys() | tracks.values.keys()) - listed, listed
    times = [item.end for items in tracks.items.values() for item in items]
    times += [time for values in tracks.values.values() for time, _ in values]
    top = min(whole_level(listing), listing["end_ns"].bit_length() - TILE_SHIFT + 1)
    for step in range(TILES_A_PROCESS if times else 0):
        level = max(top, 0) * step // (TILES_A_PROCESS - 1)
        tile = Tile(server, listing, process, level, draw.choice(times))
        assert tile.is_final
        tile.check(tracks)


def check_exact_times(server: ViewServer, listing: Any, tracks: Tracks, seed: int) -> None:
    """Those of a picked box, which may be rounded, folded with others, or cut by its tile."""
    draw, origin = random.Random(seed), int(listing["origin"])
    for track in tracks.process["tracks"]:
        if track["kind"] not in ("locks", "cpu", "fiber_runs", "spans"):
            continue
        items = tracks.items[name_of(track)]
        for level in 2, 19, 30:
            item = max(draw.sample(items, 20), key=lambda each: each.end - each.start)
            tile = Tile(server, listing, tracks.process, level, (item.start + item.end) // 2)
            box = draw.choice(tile.cells[name_of(track)])
            is_wide = box.count == 1 and (box.flags & IS_CUT or box.duration >= 1 << level)
            time = tile.start + int(box.start + (box.duration / 2 if is_wide else 0))
            found = server.get("slice", process=tracks.process["id"], row=box.row, level=level,
                               track=f"{track['kind']}:{track['key']}", time=origin + time,
                               **({"wide": 1} if is_wide else {}))
            assert found, (track, level, box)
            start, duration = time + found["offset_ns"], found["duration_ns"]
            assert (start, start + duration) in [each[:2] for each in items], (track, level, box)
            assert box.flags & IS_CUT or isclose(duration, box.duration, rel_tol=0.1), (found, box)


def check_arrows(server: ViewServer, tracks: Tracks, seed: int) -> None:
    draw, arrows = random.Random(seed), list(tracks.arrows())
    tids = {track["key"]: track["tid"] for track in tracks.process["tracks"] if track["tid"]}
    for length in 0, 10**6, 10**9:
        since = draw.choice(arrows)[3]
        given = server.get("flows", since=since, until=since + length)["arrows"]
        assert [(tids[from_track], start, tids[to_track], end, name)
                for _, from_track, start, _, to_track, end, name in given] == [
                    arrow for arrow in arrows if arrow[3] >= since and arrow[1] <= since + length]


def sqlite(sql: str) -> list[str]:
    return subprocess.check_output(["sqlite3", "store.db", sql], text=True).split()


def check_random(seed: str, blocks: str = "0") -> None:
    """With the daemon's outlines for a part of the run, and then with none."""
    subprocess.run(["random-slices", "store.db", seed, blocks], check=True)
    assert sqlite("SELECT max(tier) > 0 FROM slice_outline") == ["1"]
    tracks = None
    for attempt in range(2):
        with ViewServer("--db", "store.db") as server:
            listing = wait_for_listing(server)
            tracks = tracks or Tracks("store.db", listing["processes"][0])
            assert listing["processes"] == [tracks.process]
            check_tiles(server, listing, tracks, int(seed) + attempt)
            check_arrows(server, tracks, int(seed) + attempt)
            check_exact_times(server, listing, tracks, int(seed) + attempt)
        sqlite("DELETE FROM slice_outline")


def record(*command: str) -> None:
    profctl("record", "-o", "store.db", "--", *command)


def check_large_heap() -> None:
    """The daemon gives up on it. The viewer follows it in a file, and stores its outlines."""
    record("much-open", "heap")
    pools = json.loads(profctl("memory", "--db", "store.db", "--format", "json"))["rows"]
    outlined = ("SELECT count(*) FROM slice_outline WHERE series = 1 AND tier = 0"
                " AND end_ns = (SELECT end_ns FROM process)")
    for stored in "0", "1":
        assert sqlite(outlined) == [stored]
        with ViewServer("--db", "store.db") as server:
            listing = wait_for_listing(server)
            tile = Tile(server, listing, listing["processes"][0], whole_level(listing), 0)
        assert len(pools) == 2
        for pool in pools:
            cells = tile.cells["memory", pool["name"]]
            assert max(cell[2] for cell in cells) == pool["peak_bytes"], pool
            assert cells[-1][3] == pool["live_bytes"], pool
    assert sqlite("PRAGMA journal_mode") == ["delete"]


def check_long_arrow() -> None:
    """It is right, or else it is left out and the reply says so."""
    for others, is_near in (30_000, True), (700_000, False):
        record("much-open", "flows", str(others))
        _, passed, _, finish = (row["time_ns"] for row in json.loads(profctl(
            "sql", "--db", "store.db", "--format", "json",
            "SELECT time_ns FROM flows WHERE id = 1 ORDER BY time_ns"))["rows"])
        with ViewServer("--db", "store.db") as server:
            reply = server.get("flows", since=finish, until=finish)
        assert [(arrow[2], arrow[5]) for arrow in reply["arrows"]] == [(passed, finish)] * is_near
        assert reply["incomplete"] != is_near
        Path("store.db").unlink()


def check_store(store: str, *wanted_kinds: str) -> None:
    runs = json.loads(profctl("runs", "--db", store, "--format", "json"))["rows"]
    kinds = set()
    with ViewServer("--db", store) as server:
        for run in runs:
            listing = wait_for_listing(server, run=run["run"])
            for process in listing["processes"]:
                check_tiles(server, listing, tracks := Tracks(store, process), run["run"])
                kinds |= {kind for kind, _ in tracks.items.keys() | tracks.values.keys()}
    assert kinds >= set(wanted_kinds), kinds


def check_retention(seed: str) -> None:
    """Outlines outlast their events, and the gaps' track says which time has none."""
    subprocess.run(["random-slices", "store.db", seed], check=True)
    with ViewServer("--db", "store.db") as server:
        listing = wait_for_listing(server)
    tracks = Tracks("store.db", listing["processes"][0])
    losses = tracks.read("losses", "start_ns, count", "start_ns")
    windows = sqlite("SELECT id FROM window WHERE leaf ORDER BY id LIMIT 20")
    for window in windows:
        subprocess.run(["coarsen", "store.db", window], check=True)
    trimmed_end = int(*sqlite(f"SELECT end_ns FROM window WHERE id = {windows[-1]}"))
    trimmed_end -= int(listing["origin"])
    with ViewServer("--db", "store.db") as server:
        listing = wait_for_listing(server)
        whole = Tile(server, listing, listing["processes"][0], whole_level(listing), 0)
        early = Tile(server, listing, listing["processes"][0], 20, trimmed_end // 2)
    for track, items in tracks.items.items():
        assert sum(box.count for box in whole.cells[track]) == len(items), track
        for item in items:
            assert not early.start <= item.start < early.end or any(
                box.start - 2**21 <= item.start - early.start <= box.start + box.duration + 2**21
                for box in early.cells[track]), (track, item)
    for track, values in tracks.values.items():
        assert max(cell[2] for cell in whole.cells[track]) == max(value for _, value in values)
    gaps = whole.cells["gaps", "gaps"]
    assert losses and [box.site for box in gaps if box.row == LOSSES] == [n for _, n in losses]
    assert isclose(max(whole.start + box.start + box.duration for box in gaps
                       if box.row == TRIMMED), trimmed_end, abs_tol=2**whole.level)


def check_cut_frame(server: ViewServer, listing: Any, tracks: Tracks) -> None:
    """A frame's bar is as high as the frame is long, even in a tile that shows little of it."""
    track, (frame, *_) = next(each for each in tracks.items.items() if each[0][0] == "frames")
    [box] = Tile(server, listing, tracks.process, 0, (frame.start + frame.end) // 2).cells[track]
    assert box.flags & GOES_ON and isclose(box.busy, frame.end - frame.start, rel_tol=1e-6)


def check_live() -> None:
    """Tracks appear and grow while the program runs, and are exact once it has ended."""
    def count_frames() -> int:
        listing = server.get("timeline")
        for process in listing["processes"]:
            if {"frames", "plot", "events"} <= {track["kind"] for track in process["tracks"]}:
                tile = Tile(server, listing, process, whole_level(listing), 0)
                assert not tile.is_final
                return sum(box.count for (kind, _), boxes in tile.cells.items() for box in boxes
                           if kind == "frames")
        return 0

    recorder = subprocess.Popen(["profctl", "record", "-o", "store.db", "--", "endless-game"])
    wait_until(lambda: subprocess.run(["profctl", "runs", "--db", "store.db"],
                                      capture_output=True).returncode == 0)
    with ViewServer("--db", "store.db") as server:
        first = wait_until(count_frames)
        wait_until(lambda: count_frames() > first)
        recorder.send_signal(signal.SIGTERM)
        recorder.wait(TIMEOUT_S)
        wait_until(lambda: not server.get("changes")["live"])
        listing = wait_for_listing(server)
        tracks = Tracks("store.db", listing["processes"][0])
        check_tiles(server, listing, tracks, 1)
        check_cut_frame(server, listing, tracks)


if __name__ == "__main__":
    globals()[f"check_{sys.argv[1]}"](*sys.argv[2:])
