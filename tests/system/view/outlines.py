"""A store of format 1 stays as it is, and one that was upgraded gets its outlines."""
import gzip
import json
import os
import sqlite3
import struct
from contextlib import closing
from pathlib import Path

from view_server import ViewServer, profctl, wait_until

STORE = Path("old.profd")
FROZEN = gzip.decompress(
    (Path(__file__).parents[1] / "retention/frozen/1/store.profd.gz").read_bytes())
# SQL hides the few short zones that a minimum duration has left in the chunks.
THINNED = "SELECT pid FROM process JOIN window ON window.process = process.id WHERE thinned"
BOX = struct.Struct("<ffIIfI")


def connect() -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(STORE, isolation_level=None))


def count(rows: str) -> int:
    with connect() as store:
        return int(store.execute(f"SELECT count(*) FROM {rows}").fetchone()[0])


def zones_drawn(server: ViewServer) -> int:
    """In the tiles that hold all time."""
    with connect() as store:
        tracks = store.execute("SELECT process, t.id FROM track t JOIN process p ON p.id = process"
                               f" WHERE pid NOT IN ({THINNED})").fetchall()
    zones = 0
    for process, track in tracks:
        status, tile = server.fetch("tile", process=process, level=51, index=0,
                                    tracks=f"zones:{track}")
        assert status == 200, tile
        cells = tile[4 + int.from_bytes(tile[:4], "little"):]
        zones += sum(box[3] for box in BOX.iter_unpack(cells))
    return zones


STORE.write_bytes(FROZEN)
zones = json.loads(profctl("sql", "--all", "--db", str(STORE), "--format", "json",
                           f"SELECT count(*) AS n FROM zones WHERE pid NOT IN ({THINNED})")
                   )["rows"][0]["n"]
assert zones > 100
with ViewServer("--db", str(STORE)) as server:
    assert zones_drawn(server) == zones
    wait_until(lambda: not server.get("changes")["preparing"])
    assert zones_drawn(server) == zones
assert STORE.read_bytes() == FROZEN

profctl("unpin", "--db", str(STORE), "1")
windows = count("window WHERE kept = 2")
assert windows > 0 and count("outline") == 0
with connect() as other_writer:
    other_writer.executescript("PRAGMA journal_mode = WAL; BEGIN IMMEDIATE")
    with ViewServer("--db", str(STORE)) as server:
        held_up = wait_until(lambda: (now := server.get("changes"))["preparing"] and now)
        other_writer.close()
        assert held_up["preparing"]["done"] == 0 < held_up["preparing"]["total"]
        assert server.get("changes", after=held_up["version"])["version"] != held_up["version"]
        wait_until(lambda: not server.get("timeline")["preparing"])
        assert count("outline") == windows
        assert zones_drawn(server) == zones
assert [name for name in os.listdir() if name.startswith(STORE.name)] == [STORE.name]
with connect() as store:
    assert store.execute("PRAGMA journal_mode").fetchone() == ("delete",)
