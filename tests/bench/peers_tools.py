"""How each profiler is built in, run and read. Each is set up to lose nothing and to do no more
than record zones. A recording's methods run in its own folder and namespaces: see peers_trial.py.
"""
import csv
import json
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench import BUILD, PROFCTL, SOURCE, TIMEOUT_S

SOURCES = SOURCE / "tests/bench/peers"
TRACY = SOURCE / "build-oracles/tracy"
FIRST_TRACY_PORT = 8086


@dataclass
class Workload:
    arguments: list[str]
    threads: int = 1
    processes: int = 1


def run(*command: object) -> str:
    result = subprocess.run([str(word) for word in command], text=True, capture_output=True,
                            stdin=subprocess.DEVNULL, timeout=TIMEOUT_S, check=False)
    if result.returncode != 0:
        sys.exit(f"{command} failed:\n{result.stderr}")
    return result.stdout


def lacking(*programs: str) -> str:
    return ", ".join(program for program in programs if not shutil.which(program))


class Tool:
    """No profiler, and what the others have in common."""

    name = "none"
    # What to compile tool.h's functions from, and what to link with.
    compiled: list[object] = [SOURCES / "tool_none.c"]
    linked: list[object] = []
    # Whether the collector is the tool's own, so that its cost says something.
    has_collector = True

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.program = folder / f"workloads-{self.name}"

    def missing(self) -> str:
        return ""

    def describe(self) -> str:
        return ""

    def build(self, common: list[object]) -> None:
        run("cc", "-O2", f"-I{SOURCE}", "-c", *self.compiled, "-o", self.folder / "tool.o")
        run("cc", *common, self.folder / "tool.o", *self.linked, "-lm", "-o", self.program)

    def start(self, workload: Workload) -> list[object]:
        """Starts the collector, or returns the command that runs a program under it."""
        return []

    def variables(self, process: int) -> str:
        return ""

    def finish(self) -> None:
        """Returns when all is in the folder `data`. The programs have ended."""

    def rank(self) -> None:
        """Finds the top 20 by self time."""

    def count(self) -> int:
        """Returns how many zones were stored, after rank()."""
        return 0


class Profd(Tool):
    name = "profd"
    compiled = [f"-I{SOURCE}/include", SOURCES / "tool_profd.c"]
    linked = [f"-L{BUILD}/client", "-lprofclient", f"-Wl,-rpath,{BUILD}/client"]

    def describe(self) -> str:
        return "profctl record -o; profctl query"

    def start(self, workload: Workload) -> list[object]:
        return ["env", "PROFD_FUNCTIONS=all", PROFCTL, "record", "-o", "data/run.profd", "--"]

    def rank(self) -> None:
        run(PROFCTL, "query", "--db", "data/run.profd", "--top", 20)

    def count(self) -> int:
        """It decodes every zone, as the others must, and does not trust the summaries."""
        answer = run(PROFCTL, "sql", "--db", "data/run.profd", "--format", "json",
                     "SELECT count(duration_ns) AS zones FROM zones")
        return int(json.loads(answer)["rows"][0]["zones"])


class Ranked(Tool):
    """A tool whose reader lists every site, as its self time and its calls."""

    def read_sites(self) -> list[tuple[float, int]]:
        raise NotImplementedError

    def rank(self) -> None:
        self.sites = sorted(self.read_sites(), reverse=True)

    def count(self) -> int:
        return sum(calls for _, calls in self.sites)


class Tracy(Ranked):
    name = "Tracy"
    compiled = ["-DTRACY_ENABLE", f"-I{TRACY}/include/tracy", SOURCES / "tool_tracy.cpp"]
    linked = [f"-L{TRACY}/lib", "-lTracyClient", f"-Wl,-rpath,{TRACY}/lib", "-lstdc++"]
    has_collector = not lacking("tracy-capture", "tracy-csvexport")

    def missing(self) -> str:
        return lacking("ip") if TRACY.exists() else "its client, which ./dev oracles installs"

    def describe(self) -> str:
        if self.has_collector:
            return "its shared library, drained by tracy-capture; tracy-csvexport"
        return ("its shared library, drained by the test decoder, in one round.\n"
                "  That is slow, so the client's queue grows and its zones cost more. For a fair "
                "and full row,\n  put tracy-capture and tracy-csvexport on PATH.")

    def start(self, workload: Workload) -> list[object]:
        """A capture takes one process."""
        run("ip", "link", "set", "lo", "up")
        self.captures = [self.start_capture(FIRST_TRACY_PORT + process)
                         for process in range(workload.processes)]
        return []

    def start_capture(self, port: int) -> subprocess.Popen[str]:
        command = (["tracy-capture", "-o", f"data/{port}.tracy", "-p"] if self.has_collector else
                   ["env", f"PYTHONPATH={SOURCE}/tests/system/export", sys.executable, "-B",
                    str(SOURCES / "count_tracy.py")])
        return subprocess.Popen([*command, str(port)], stdout=subprocess.PIPE, text=True)

    def variables(self, process: int) -> str:
        """Without NO_SYS_TRACE it would also sample stacks and context switches."""
        return (f"TRACY_PORT={FIRST_TRACY_PORT + process} TRACY_ONLY_LOCALHOST=1 TRACY_ONLY_IPV4=1 "
                "TRACY_NO_EXIT=1 TRACY_NO_SYS_TRACE=1 TRACY_NO_INVARIANT_CHECK=1")

    def finish(self) -> None:
        self.said = [capture.communicate(timeout=TIMEOUT_S)[0] for capture in self.captures]

    def read_sites(self) -> list[tuple[float, int]]:
        if not self.has_collector:
            return [(0, int(zones)) for zones in self.said]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            tables = pool.map(lambda trace: run("tracy-csvexport", "--self", trace),
                              Path("data").iterdir())
        return [(int(row["total_ns"]), int(row["counts"]))
                for table in tables for row in csv.DictReader(table.splitlines())]


class Lttng(Ranked):
    name = "LTTng"
    compiled = [SOURCES / "tool_lttng.c"]
    linked = ["-llttng-ust", "-llttng-ust-common"]

    def missing(self) -> str:
        return lacking("lttng", "lttng-sessiond", "babeltrace2") or ", ".join(
            f"{library}'s headers" for library in ("lttng-ust", "babeltrace2")
            if subprocess.run(["pkg-config", "--exists", library], check=False).returncode)

    def describe(self) -> str:
        return "a blocking channel of 4 x 4 MiB for each core; babeltrace2 with a plugin"

    def build(self, common: list[object]) -> None:
        super().build(common)
        run("cc", "-O2", "-shared", "-fPIC", SOURCES / "ctf_tally.c", "-lbabeltrace2", "-o",
            self.folder / "tally.so")

    def start(self, workload: Workload) -> list[object]:
        """The daemon ends with the namespace. It is given a taken port for Java and Python agents,
        so that it listens on none."""
        os.environ["LTTNG_HOME"] = os.getcwd()
        self.taken = socket.socket()
        self.taken.bind(("127.0.0.1", 0))
        run("lttng-sessiond", "--daemonize", "--no-kernel", "--group=root", "--agent-tcp-port",
            self.taken.getsockname()[1])
        self.control("create", "bench", "--output", Path("data").resolve())
        self.control("enable-channel", "--userspace", "--subbuf-size=4M", "--num-subbuf=4",
                     "--blocking-timeout=inf", "zones")
        self.control("enable-event", "--userspace", "--channel=zones",
                     "zone:*,lttng_ust_cyg_profile_fast:*")
        if workload.threads * workload.processes > 1:
            self.control("add-context", "--userspace", "--channel=zones", "--type=vtid")
        self.control("start")
        return []

    def control(self, *words: object) -> None:
        run("lttng", "--no-sessiond", *words)

    def variables(self, process: int) -> str:
        return ("LD_PRELOAD=liblttng-ust-cyg-profile-fast.so LTTNG_UST_ALLOW_BLOCKING=1 "
                "LTTNG_UST_REGISTER_TIMEOUT=-1")

    def finish(self) -> None:
        self.control("destroy")

    def read_sites(self) -> list[tuple[float, int]]:
        table = run("babeltrace2", "--plugin-path", self.folder, "data", "-c", "sink.tally.zones")
        return [(int(own), int(calls)) for _, calls, own in map(str.split, table.splitlines())]


class Uftrace(Tool):
    name = "uftrace"
    compiled = ["-finstrument-functions", SOURCES / "tool_uftrace.c"]

    def missing(self) -> str:
        return lacking("uftrace")

    def describe(self) -> str:
        return "buffers of 1 MiB, no library calls or scheduler events; uftrace report"

    def start(self, workload: Workload) -> list[object]:
        """--force, since the command is a shell that starts the programs."""
        return ["uftrace", "record", "--data=data", "--force", "--no-libcall", "--no-event",
                "--buffer=1M", *(["--libmcount-single"] if workload.threads == 1 else [])]

    def rank(self) -> None:
        self.table = run("uftrace", "report", "--data=data", "--sort=self",
                         "--output-fields=call,self")

    def count(self) -> int:
        rows = [line.split() for line in self.table.splitlines()[2:]]
        return sum(int(row[-2]) for row in rows)


TOOLS: dict[str, type[Tool]] = {tool.name: tool for tool in (Tool, Profd, Tracy, Lttng, Uftrace)}
