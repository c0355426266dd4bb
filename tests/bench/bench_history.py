"""How long `query --every` takes over a month of a service's history."""
import tempfile
import time
from pathlib import Path
from typing import Callable

from bench import BUILD, Daemon, median_ms, report

PAST_SERVICE = BUILD / "tests/programs/query/past-service"
DAY = 86_400
CALLS_A_SECOND = 10
SECONDS_OF_EVENTS = 6 * 3600
QUESTIONS = {
    "a month by the day": ["--every", "1d"],
    "a month by the hour": ["--every", "1h"],
    "a month by the minute": ["--every", "1min"],
    "a day of summaries by the minute": ["--every", "1min", "--since", "-2d", "--until", "-1d"],
    "an hour of events by the minute": ["--every", "1min", "--since", "-1h"],
}


def bench_history() -> None:
    with Daemon() as daemon, tempfile.TemporaryDirectory(prefix="profd-bench-") as folder:
        store = Path(folder, "month.profd")
        made = daemon.seconds(PAST_SERVICE, store, int(time.time()) - 30 * DAY, 30 * DAY,
                              "service=shop", CALLS_A_SECOND, 1000, SECONDS_OF_EVENTS)
        report("a month of history", f"{store.stat().st_size >> 20} MiB, made in {made:.0f} s")
        query = ["query", "--db", store, "--zone", "request"]
        rows = daemon.ask(*query, "--every", "1h")["rows"]
        assert sum(row["count"] for row in rows) == 30 * DAY * CALLS_A_SECOND
        for name, options in QUESTIONS.items():
            ms = median_ms(daemon, *query, *options, "--format", "csv")
            report(f"  {name}", f"{ms:.0f} ms", "100 ms", ms <= 100)


BENCHMARKS: dict[str, Callable[[], None]] = {"history": bench_history}
