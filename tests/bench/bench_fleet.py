"""How fast zones reach ClickHouse, and how many bytes they and their summaries take."""
import http.client
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path
from typing import Callable
from urllib.parse import quote, urlsplit

from bench import BUILD, MIB, PROFCTL, SOURCE, TIMEOUT_S, Daemon, median_ms, report

SERVER = Path("/usr/sbin/clickhouse-server")
ORDERS = BUILD / "tests/programs/fleet/orders"
KINDS = 198  # so 200 names with the two that it always has
POST_BYTES = 16 * MIB  # as the shipper's


class ClickHouse:
    def __init__(self) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="profd-bench-")
        subprocess.run([SOURCE / "tests/system/fleet/shards.py", self.folder.name, "1"], check=True)
        shard = Path(self.folder.name, "shard0")
        self.url = (shard / "url").read_text()
        self.process = subprocess.Popen([SERVER, "--config-file", shard / "config.xml"],
                                        stderr=subprocess.DEVNULL)

    def __enter__(self) -> "ClickHouse":
        for _ in range(300):
            try:
                self.ask("SELECT 1")
                return self
            except ConnectionError:
                time.sleep(0.1)
        self.__exit__()
        sys.exit("ClickHouse did not start")

    def __exit__(self, *exception: object) -> None:
        self.process.kill()
        self.process.wait()
        self.folder.cleanup()

    def ask(self, sql: str, rows: bytes = b"") -> bytes:
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=TIMEOUT_S)
        connection.request("POST", f"/?query={quote(sql)}", rows)
        reply = connection.getresponse()
        body = reply.read()
        if reply.status != 200:
            sys.exit(f"{sql} failed:\n{body.decode()}")
        return body

    def bytes_on_disk(self, table: str) -> int:
        self.ask(f"OPTIMIZE TABLE {table} FINAL")
        return int(self.ask("SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND"
                            f" database = 'default' AND table = '{table}'"))


def ship(daemon: Daemon, server: ClickHouse, *options: object) -> float:
    return daemon.seconds(PROFCTL, "export", "--format", "clickhouse", "--url", server.url,
                          *options)


def fetch_posts(server: ClickHouse) -> list[bytes]:
    posts = [b""]
    for chunk in server.ask("SELECT DISTINCT chunk FROM profd_zones ORDER BY chunk").split():
        if len(posts[-1]) >= POST_BYTES:
            posts.append(b"")
        posts[-1] += server.ask(f"SELECT * FROM profd_zones WHERE chunk = {int(chunk)}"
                                " ORDER BY number FORMAT RowBinary")
    return posts


def measure_zones(daemon: Daemon, server: ClickHouse) -> None:
    """The yardstick is the same rows, ready in memory and posted one batch after another."""
    zones = daemon.last_run()["zones"]
    ours, bare = [], []
    posts: list[bytes] = []
    for _ in range(3):
        ours.append(zones / ship(daemon, server, "--zones"))
        if int(server.ask("SELECT count() FROM profd_zones")) != zones:
            sys.exit("not every zone arrived")
        posts = posts or fetch_posts(server)
        server.ask("TRUNCATE TABLE profd_zones")
        server.ask("TRUNCATE TABLE profd_processes")
        start = time.perf_counter()
        for rows in posts:
            server.ask("INSERT INTO profd_zones FORMAT RowBinary", rows)
        bare.append(zones / (time.perf_counter() - start))
        on_disk = server.bytes_on_disk("profd_zones")
        server.ask("TRUNCATE TABLE profd_zones")
    rate, yardstick = statistics.median(ours), statistics.median(bare)
    report("single zones to ClickHouse",
           f"{rate / 1e6:.2f} M/s; ready-made rows {yardstick / 1e6:.2f} M/s", "90% of that",
           rate >= 0.9 * yardstick)
    report("a shipped zone", f"{sum(map(len, posts)) / zones:.0f} bytes sent, "
           f"{on_disk / zones:.1f} on disk")


def measure_summaries(daemon: Daemon, server: ClickHouse, hosts: int) -> None:
    on_disk = server.bytes_on_disk("profd_windows")
    count, buckets = map(float, server.ask("SELECT count(), avg(length(bucket_ns))"
                                           " FROM profd_windows").split())
    rows = server.ask("SELECT * FROM profd_windows FORMAT RowBinary")
    report(f"a shipped summary of {buckets:.0f} buckets",
           f"{len(zlib.compress(rows, 1)) / count:.0f} bytes sent, {on_disk / count:.0f} on disk")
    for store in range(1, hosts):
        copies = server.ask("SELECT * FROM profd_windows WHERE store >= 65536 FORMAT TSV")
        server.ask("INSERT INTO profd_windows FORMAT TSV", b"".join(
            b"%d\t%s" % (store, row.split(b"\t", 1)[1]) for row in copies.splitlines(True)))
    for sort in ["self", "p99"]:
        took = median_ms(daemon, "query", "--clickhouse", server.url, "--top", 20, "--sort", sort)
        report(f"a fleet's top 20 by {sort}",
               f"{took:.0f} ms for {count * hosts:.0f} summaries")


def bench_fleet(rounds: int = 15000, hosts: int = 50) -> None:
    if not SERVER.exists():
        report("shipping to ClickHouse", "not run: ./dev oracles installs it")
        return
    with Daemon() as daemon, ClickHouse() as server:
        daemon.environment["no_proxy"] = "*"
        daemon.run(PROFCTL, "record", "--label", "version=1.4", "--", ORDERS, rounds, 1000, KINDS)
        measure_zones(daemon, server)
        measure_summaries(daemon, server, hosts)


BENCHMARKS: dict[str, Callable[[], None]] = {"fleet": bench_fleet}
