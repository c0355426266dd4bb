"""How quickly the timeline exports run, and in how much memory."""
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

from bench import PROFCTL, TIMEOUT_S, Daemon, measure_command, record_duktape, report

TARGET = "10 M zones/s in 100 MiB"
# Shorter than the pause before an idle export's keep-alive.
QUIET_S = 0.8


def measure_tracy(daemon: Daemon, protocol: int) -> tuple[float, float]:
    """Takes the frames without decoding them. Returns the seconds to the last, and peak MiB."""
    peak = Path(daemon.folder.name, "peak")
    with subprocess.Popen(["/usr/bin/time", "-f", "%M", "-o", peak, PROFCTL, "export", "--format",
                           "tracy", "--port", "0"],
                          env=daemon.environment, stderr=subprocess.PIPE, text=True) as export:
        assert export.stderr
        port = int(export.stderr.readline().split()[-1])
        with socket.create_connection(("127.0.0.1", port), QUIET_S) as viewer:
            start = last = time.perf_counter()
            viewer.sendall(b"TracyPrf" + struct.pack("<I", protocol))
            try:
                while viewer.recv(1 << 20):
                    last = time.perf_counter()
            except TimeoutError:
                viewer.sendall(bytes(13))
        said = export.communicate(timeout=TIMEOUT_S)[1]
    if export.returncode != 0 or "left before the end" in said:
        sys.exit(f"the export to Tracy did not finish:\n{said}")
    return last - start, int(peak.read_text()) / 1024


def bench_export(rounds: int = 10) -> None:
    with Daemon() as daemon:
        record_duktape(daemon, rounds)
        zones = daemon.last_run()["zones"]
        figures = {name: measure_command(daemon, PROFCTL, "export", "--format", name, "-o",
                                         "/dev/null") for name in ("perfetto", "chrome")}
        figures |= {"tracy (0.13)": measure_tracy(daemon, 76),
                    "tracy (0.14)": measure_tracy(daemon, 82)}
        for name, (seconds, peak) in figures.items():
            rate = zones / seconds / 1e6
            report(f"export --format {name}, Duktape", f"{rate:.1f} M zones/s in {peak:.1f} MiB",
                   "" if name == "chrome" else TARGET, rate >= 10 and peak < 100)


BENCHMARKS = {"export": bench_export}
