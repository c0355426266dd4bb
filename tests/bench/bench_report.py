"""How large the report of the demo is, and how long it takes to write."""
import statistics
from pathlib import Path
from typing import Callable

from bench import PROFCTL, Daemon, record_duktape, report


def bench_report() -> None:
    with Daemon() as daemon:
        for _ in range(2):
            record_duktape(daemon)
        zones = daemon.last_run()["zones"]
        file = Path(daemon.folder.name, "page")
        for words in ("report", "report --base 1", "export --format svg"):
            seconds = statistics.median(daemon.seconds(PROFCTL, *words.split(), "-o", file)
                                        for _ in range(5))
            megabytes = file.stat().st_size / 1e6
            report(f"{words}, Duktape", f"{megabytes:.2f} MB in {seconds:.2f} s; {zones:,} zones",
                   "2 MB, 2 s", megabytes < 2 and seconds < 2)


BENCHMARKS: dict[str, Callable[[], None]] = {"report": bench_report}
