"""What the benchmarks share: a daemon of their own, and a way to report."""
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

BUILD = Path(sys.argv[1]).resolve()
SOURCE = Path(__file__).resolve().parents[2]
PROFD = BUILD / "daemon/profd/profd"
PROFCTL = BUILD / "daemon/profctl/profctl"
COSTS = BUILD / "tests/bench/costs"
LOADS = BUILD / "tests/bench/loads"
DUKTAPE = [BUILD / "tests/programs/duktape/duktape-instrumented",
           SOURCE / "tests/programs/duktape/demo.js"]
TIMEOUT_S = 600
MIB = 1 << 20


class Daemon:
    """A daemon with a fresh store, and the programs that are run against it."""

    def __init__(self, configuration: str = "", wrapper: tuple[str, ...] = (),
                 program: Path = PROFD) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="profd-bench-")
        Path(self.folder.name, "profd").mkdir()
        Path(self.folder.name, "profd/profd.conf").write_text(configuration)
        self.store = Path(self.folder.name, "store.db")
        self.environment = {name: value for name, value in os.environ.items()
                            if not name.startswith("PROFD_")}
        self.environment |= {"PROFD_DIR": self.folder.name, "XDG_CONFIG_HOME": self.folder.name}
        self.process = subprocess.Popen(
            [*wrapper, program, "--db", self.store, "--ready-fd", "1"],
            env=self.environment, stdout=subprocess.PIPE, text=True)
        if self.process.stdout is None or self.process.stdout.read() != "ready":
            sys.exit("the daemon did not start")

    def __enter__(self) -> "Daemon":
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
        self.folder.cleanup()

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait(TIMEOUT_S)

    def run(self, *command: object) -> str:
        result = subprocess.run([str(word) for word in command], env=self.environment, text=True,
                                capture_output=True, timeout=TIMEOUT_S, check=False)
        if result.returncode != 0:
            sys.exit(f"{command} failed:\n{result.stderr}")
        return result.stdout

    def seconds(self, *command: object) -> float:
        start = time.perf_counter()
        self.run(*command)
        return time.perf_counter() - start

    def ask(self, *question: object) -> Any:
        return json.loads(self.run(PROFCTL, *question, "--format", "json"))

    def last_run(self) -> Any:
        return self.ask("runs")["rows"][-1]

    def cpu_ns(self) -> int:
        process_cpu_clock = (~self.process.pid << 3) | 2  # as clock_getcpuclockid() makes it
        return time.clock_gettime_ns(process_cpu_clock)

    def private_bytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("RssAnon:")[1].split()[0]) * 1024


def report(what: str, figure: str, target: str = "", met: bool = True) -> None:
    verdict = "" if not target else f"target {target}" + ("" if met else "  MISSED")
    print(f"{what:<42}{figure:<52}{verdict}".rstrip(), flush=True)


def measure_cost(daemon: Daemon, *command: object) -> tuple[float, float, float]:
    """Returns the floor in ns, and the best and the median batch as multiples of it."""
    batches = [line.split() for line in daemon.run(*command).splitlines()]
    floor = statistics.median(float(batch[0]) for batch in batches)
    ratios = [float(batch[1]) / floor for batch in batches]
    return floor, min(ratios), statistics.median(ratios)


def record_duktape(daemon: Daemon, *rounds: int) -> tuple[float, int, list[int]]:
    """Returns the seconds until all was stored, the daemon's CPU ns, and its memory over time."""
    memory: list[int] = []
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            memory.append(daemon.private_bytes())

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    cpu_before = daemon.cpu_ns()
    seconds = daemon.seconds(PROFCTL, "record", "--functions=all", "--", *DUKTAPE, *rounds)
    done.set()
    watcher.join()
    return seconds, daemon.cpu_ns() - cpu_before, memory


def median_ms(daemon: Daemon, *question: object) -> float:
    return 1000 * statistics.median(daemon.seconds(PROFCTL, *question) for _ in range(9))


def measure_command(daemon: Daemon, *command: object) -> tuple[float, float]:
    """Returns its seconds, and its peak memory in MiB."""
    peak = Path(daemon.folder.name, "peak")
    seconds = daemon.seconds("/usr/bin/time", "-f", "%M", "-o", peak, *command)
    return seconds, int(peak.read_text()) / 1024
