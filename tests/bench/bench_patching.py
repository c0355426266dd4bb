"""The cost of a patched call, beside uftrace and XRay, and the start of a large program."""
import platform
import shutil
import statistics
from pathlib import Path
from typing import Callable

from bench import PROFCTL, SOURCE, Daemon, report

EVERY_CALL: list[object] = [PROFCTL, "record", "--functions=all", "--"]
ENTRIES = [] if platform.machine() == "x86_64" else ["-fpatchable-function-entry=2"]
FUNCTIONS = 50_000
FUNCTIONS_IN_FILE = 100
# About 300 bytes of code, as the functions of a large C++ program have on average.
BODY = "".join(f"if (p[{i}] > n) n = step(n + {i}, p); else p[{i + 1}] += n;" for i in range(10))
TURNS = 5


def bench_call(daemon: Daemon) -> None:
    folder = Path(daemon.folder.name)
    source, plain, xray = SOURCE / "tests/bench/patched_call.c", folder / "plain", folder / "xray"
    daemon.run("cc", "-O2", *ENTRIES, source, "-o", plain)
    ways: dict[str, list[object]] = {"alone": [plain], "profd": [*EVERY_CALL, plain]}
    if shutil.which("uftrace"):
        ways["uftrace"] = ["uftrace", "record", f"--data={folder}/data", "--no-libcall",
                           "--no-event", "-P", ".", plain]
    if shutil.which("clang"):
        daemon.run("clang", "-O2", "-DXRAY", "-fxray-instrument", "-fxray-instruction-threshold=1",
                   source, "-o", xray)
        ways["xray"] = [xray]
    turns = [{name: float(daemon.run(*words)) for name, words in ways.items()}
             for _ in range(TURNS)]
    ns = {name: statistics.median(turn[name] for turn in turns) for name in ways}
    figure = f"{ns['profd']:.1f} ns; unpatched {ns['alone']:.1f} ns"
    if "uftrace" in ns:
        report("a patched call", figure, "a third of uftrace's", ns["profd"] <= ns["uftrace"] / 3)
        report("  uftrace -P", f"{ns['uftrace']:.1f} ns")
    else:
        report("a patched call", f"{figure}; uftrace is missing")
    if "xray" in ns:
        report("  XRay, only reading the clock", f"{ns['xray']:.1f} ns")


def bench_start(daemon: Daemon) -> None:
    """One file of static functions is linked many times over."""
    folder = Path(daemon.folder.name)
    (folder / "part.c").write_text("int step(int, int *);" + "".join(
        f"__attribute__((used)) static int f{number}(int n, int *p) {{{BODY} return n + {number};}}"
        for number in range(FUNCTIONS_IN_FILE)))
    (folder / "main.c").write_text("int step(int n, int *p) { return n + *p; } int main(void) {}")
    daemon.run("cc", "-O2", *ENTRIES, "-c", folder / "part.c", "-o", folder / "part.o")
    program = folder / "large"
    daemon.run("cc", "-O2", folder / "main.c", "-o", program,
               *[folder / "part.o"] * (FUNCTIONS // FUNCTIONS_IN_FILE))
    timed = ["bash", "-c", 'TIMEFORMAT=%R; { time "$@"; } 2>&1', "-", program]
    seconds = statistics.median(float(daemon.run(*EVERY_CALL, *timed)) for _ in range(TURNS))
    said = daemon.ask("messages", "--grep", "^large: tracing")["rows"][0]["text"].split(";")[0]
    report(f"starting with {FUNCTIONS:,} functions", f"{seconds:.2f} s", "0.5 s", seconds <= 0.5)
    report(f"  in a file of {program.stat().st_size >> 20} MiB", said)


def bench_patching() -> None:
    with Daemon() as daemon:
        bench_call(daemon)
        bench_start(daemon)


BENCHMARKS: dict[str, Callable[[], None]] = {"patching": bench_patching}
