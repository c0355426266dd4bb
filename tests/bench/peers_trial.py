"""One workload under one tool: peers_trial.py BUILD FOLDER TOOL WORKLOAD. Prints a Trial as JSON.

It is the first process of new namespaces. So every other process that it sees is the tool's or the
workload's and ends with it, and nothing reaches the machine's network or its daemons.
"""
import json
import os
import resource
import shlex
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from bench import BUILD, TIMEOUT_S
from peers_tools import TOOLS, Tool, Workload, run

ISOLATED = ["unshare", "--map-root-user", "--net", "--mount", "--pid", "--mount-proc",
            "--kill-child"]
# Keeps the watcher's share of a core small, however many it watches.
PAUSE_FOR_EACH_PROCESS_S = 0.002
QUIET_S = 0.05


@dataclass
class Trial:
    written: int
    stored: int
    median_ns: float
    mean_ns: float
    cpu_ns: float
    program_bytes: int
    collector_bytes: int
    disk_bytes: int
    rank_s: float


def other_processes() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit() and name != "1"]


def cpu_ns() -> float:
    """Of all the other processes, living or reaped."""
    reaped = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1e9 * (reaped.ru_utime + reaped.ru_stime) + sum(
        time.clock_gettime_ns((~pid << 3) | 2) for pid in other_processes())


def bytes_in(text: str, field: str) -> int:
    return 1024 * int(text.partition(field)[2].split(maxsplit=1)[0]) if field in text else 0


def shared_bytes() -> int:
    return bytes_in(Path("/proc/meminfo").read_text(), "\nShmem:")


class MemoryWatch(threading.Thread):
    """The peaks of private memory. Buffers that the two sides share count once, as the program's.
    Those are the growth of the machine's shared memory, since nobody need have them mapped."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.shared_before = shared_bytes()
        self.program = self.collector = 0
        self.done = threading.Event()

    def run(self) -> None:
        pause = PAUSE_FOR_EACH_PROCESS_S * len(other_processes())
        while not self.done.wait(pause):
            self.sample()

    def sample(self) -> None:
        program, collector = max(0, shared_bytes() - self.shared_before), 0
        for pid in other_processes():
            try:
                status = Path(f"/proc/{pid}/status").read_text()
            except OSError:
                continue
            if status.startswith("Name:\tworkloads"):
                program += bytes_in(status, "RssAnon:")
            else:
                collector += bytes_in(status, "RssAnon:")
        self.program, self.collector = max(self.program, program), max(self.collector, collector)


def launch(tool: Tool, workload: Workload) -> subprocess.Popen[str]:
    """Returns when every program is ready, so that no tool's start-up is measured."""
    command = shlex.join([str(tool.program), *workload.arguments])
    script = "exec 9<&0; " + "".join(f"{tool.variables(process)} {command} <&9 & "
                                     for process in range(workload.processes)) + "wait"
    with open("log", "w") as log:
        shell = subprocess.Popen([*map(str, tool.start(workload)), "/bin/sh", "-c", script],
                                 text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                 stderr=log)
    assert shell.stdout
    if any(shell.stdout.readline() != "ready\n" for _ in range(workload.processes)):
        sys.exit(f"{tool.name} did not start:\n{Path('log').read_text()}")
    return shell


def wait_for_quiet() -> None:
    """Tracy's client reads symbols on a thread of its own for a while after it starts."""
    for _ in range(50):
        before = cpu_ns()
        time.sleep(QUIET_S)
        if cpu_ns() - before < 1e9 * QUIET_S / 2:
            return


def measure(tool: Tool, workload: Workload) -> Trial:
    Path("data").mkdir()
    memory = MemoryWatch()
    shell = launch(tool, workload)
    wait_for_quiet()
    cpu_before = cpu_ns()
    memory.start()
    said = shell.communicate()[0].splitlines()
    tool.finish()
    cpu = cpu_ns() - cpu_before
    memory.done.set()
    memory.join()
    threads = [line.split()[1:] for line in said if line.startswith("wrote")]
    if shell.returncode != 0 or len(threads) != workload.threads * workload.processes:
        sys.exit(f"{workload} failed under {tool.name}:\n{Path('log').read_text()}")
    written = sum(int(zones) for zones, _, _ in threads)
    start = time.perf_counter()
    tool.rank()
    rank_s = time.perf_counter() - start
    return Trial(written=written, stored=tool.count(),
                 median_ns=statistics.median(float(median) for _, _, median in threads),
                 mean_ns=sum(int(total) for _, total, _ in threads) / written,
                 cpu_ns=cpu / written, program_bytes=memory.program,
                 collector_bytes=memory.collector, rank_s=rank_s,
                 disk_bytes=sum(path.stat().st_size for path in Path("data").rglob("*")
                                if path.is_file()))


def run_trial(tool: Tool, workload: Workload) -> Trial:
    with tempfile.TemporaryDirectory(dir=tool.folder) as folder:
        return Trial(**json.loads(run(
            "env", "--chdir", folder, "timeout", "--foreground", "--signal=KILL", TIMEOUT_S // 2,
            *ISOLATED, sys.executable, "-B", Path(__file__).resolve(), BUILD, tool.folder,
            tool.name, json.dumps(asdict(workload)))))


if __name__ == "__main__":
    for private in ("/run", "/dev/shm"):
        run("mount", "-t", "tmpfs", "tmpfs", private)
    for name in [name for name in os.environ if name.startswith(("PROFD_", "TRACY_", "LTTNG_"))]:
        del os.environ[name]
    os.environ["XDG_RUNTIME_DIR"] = os.environ["XDG_CONFIG_HOME"] = "/run"
    print(json.dumps(asdict(measure(TOOLS[sys.argv[3]](Path(sys.argv[2])),
                                    Workload(**json.loads(sys.argv[4]))))))
