"""Grouping and picking by attributes, where few zones of many have them."""
from typing import Callable

from bench import BUILD, PROFCTL, Daemon, measure_command, report

PROGRAM = BUILD / "tests/bench/sparse-attributes"
REQUESTS = 1_000_000
# Each question, the calls that its first row must count, and its target in seconds.
QUESTIONS = [("query --by attr:route", REQUESTS // 4, 1), ("query --by attr:id --top 20", 1, 1),
             (f"query --zone step --where id={REQUESTS // 2}", 99, 0),
             ("query --zone step --where route=/cart", 99 * REQUESTS // 4, 0)]


def bench_where() -> None:
    with Daemon("[store]\nmax_size = none\n") as daemon:
        daemon.run(PROFCTL, "record", "--", PROGRAM, REQUESTS)
        run = daemon.last_run()
        assert run["lost"] == 0
        daemon.stop()
        report(f"{run['zones']:,} zones", f"{REQUESTS:,} have attributes")
        for words, calls, target in QUESTIONS:
            question = [*words.split(), "--db", daemon.store]
            assert daemon.ask(*question)["rows"][0]["count"] == calls, words
            seconds, mib = min(measure_command(daemon, PROFCTL, *question)
                               for _ in range(3 if target else 1))
            report(f"  {words}", f"{seconds:.2f} s, {mib:.0f} MiB", f"{target} s" if target else "",
                   seconds <= target)


BENCHMARKS: dict[str, Callable[[], None]] = {"where": bench_where}
