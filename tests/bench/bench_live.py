"""How soon, and how surely, events reach live viewers."""
import subprocess
import sys
import time
from typing import Callable

from bench import BUILD, LOADS, MIB, PROFCTL, TIMEOUT_S, Daemon, median_ms, report

BEACON = BUILD / "tests/bench/live/beacon"
VIEWER = BUILD / "tests/bench/live/counting-viewer"


class Viewer:
    """Subscribed, but reading nothing until it is told to."""

    def __init__(self, daemon: Daemon, kind: str, count: int) -> None:
        self.process = subprocess.Popen([str(VIEWER), kind, str(count)], env=daemon.environment,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        if self.process.stdout is None or self.process.stdout.readline() != b"ready\n":
            sys.exit("a viewer could not subscribe")

    def start_reading(self) -> "Viewer":
        assert self.process.stdin
        self.process.stdin.write(b"\n")
        return self

    def numbers(self) -> list[int]:
        return [int(word) for word in self.process.communicate(timeout=TIMEOUT_S)[0].split()]


def bench_latency(events: int = 500) -> None:
    for millions_a_second in 0, 5:
        with Daemon() as daemon:
            viewer = Viewer(daemon, "plot", events).start_reading()
            with subprocess.Popen([str(BEACON), str(events)], env=daemon.environment) as beacon:
                while millions_a_second and beacon.poll() is None:
                    daemon.run(LOADS, "paced", millions_a_second)
            delays = sorted(delay / 1e6 for delay in viewer.numbers()[:-2])
        p99 = delays[len(delays) * 99 // 100]
        beside = f"beside {millions_a_second} M zones/s" if millions_a_second else "alone"
        report(f"event to live viewer, {beside}",
               f"median {delays[len(delays) // 2]:.0f} ms, p99 {p99:.0f}, most {delays[-1]:.0f}",
               "100 at p99", p99 < 100)


def bench_viewers(count: int = 20) -> None:
    with Daemon() as daemon:
        daemon.run(LOADS, "paced", 1)
        run = daemon.last_run()
        zones = run["zones"] + run["lost"]
        stalled = Viewer(daemon, "zone", zones)
        viewers = [Viewer(daemon, "zone", zones).start_reading() for _ in range(count - 1)]
        daemon.run(LOADS, "paced", 1)
        lost = daemon.last_run()["lost"]
        memory = daemon.private_bytes()
        if lost:
            daemon.stop()
        results = [viewer.numbers() for viewer in viewers]
        cpu_before, start = daemon.cpu_ns() if not lost else 0, time.perf_counter()
        results.append(stalled.start_reading().numbers())
        seconds = time.perf_counter() - start
        whole = results.count([zones, 0])
        report(f"{count} viewers, one stalled, 1 M zones/s",
               f"{lost} lost; {whole} had all {zones:,}; daemon {memory / MIB:.0f} MiB", "no drops",
               not lost and whole == count)
        if not lost:
            report("the stalled one catching up",
                   f"{zones / seconds / 1e6:.1f} M zones/s; "
                   f"{(daemon.cpu_ns() - cpu_before) / zones:.0f} ns of the daemon's each")


def bench_top() -> None:
    with Daemon() as daemon:
        daemon.run(LOADS, "paced", 10)
        report("top's zones, at 10 M zones/s",
               f"{median_ms(daemon, 'top', '--since', '-1s'):.1f} ms a refresh")
        seconds = daemon.seconds("sh", "-c", f"'{PROFCTL}' tail --since 0 -n 2000000 >/dev/null")
        report("tail, as text", f"{2 / seconds:.1f} M events/s")


BENCHMARKS: dict[str, Callable[[], None]] = {
    "latency": bench_latency, "viewers": bench_viewers, "top": bench_top,
}
