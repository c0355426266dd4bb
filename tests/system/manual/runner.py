"""Runs one example in the present scene, and raises Failure if it is wrong."""
import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Iterator

import msgpack

from examples import Example, headings_of
from machine import TIMEOUT_S, wait_until

# These wait for a viewer, the clock or Ctrl-C. They get Ctrl-C once they have nothing left to do.
ENDLESS = re.compile(r"profctl (view|tail|sample (?!.*--start)|export .*--follow"
                     r"|metrics .*--port|watch .*-- )")
# The output that goes with the status 1.
BAD_NEWS = re.compile(r"FAILED|problem:")
CLIENT = "$(pkg-config --cflags --libs profclient)"
HAS_ZONES = "profctl record -o snippet.profd -- ./snippet && profctl query --db snippet.profd" \
            " --format json | jq -e '.rows[0].count > 0'"
# The file that a fenced block is saved as, and what must then succeed.
LANGUAGES = {
    "c": ("app.c", f"cc -Wall -Wextra -Werror app.c {CLIENT} -o snippet && {HAS_ZONES}"),
    "cpp": ("app.cpp", f"c++ -Wall -Wextra -Werror app.cpp {CLIENT} -o snippet && {HAS_ZONES}"),
    "cmake": ("lines.cmake", "printf '%s\n' 'cmake_minimum_required(VERSION 3.14)' 'project(app C)'"
              " 'add_executable(app app.c)' 'include(lines.cmake)' >CMakeLists.txt &&"
              " cmake -G Ninja -B by-cmake && ninja -C by-cmake"),
    "meson": ("lines.meson", "{ echo \"project('app', 'c')\"; cat lines.meson; } >meson.build &&"
              " meson setup by-meson"),
    "ini": ("profd.conf", "profd --check-config --config profd.conf"),
    "yaml": ("block.yml", "promtool check $(grep -q ^groups: block.yml && echo rules"
             " || echo config) block.yml"),
    "promql": ("query.txt", "jq -Rs '{groups: [{name: \"a\", rules: [{record: \"a\", expr: .}]}]}'"
               " query.txt >rules.yml && promtool check rules rules.yml"),
    "sql": ("query.sql", 'profctl sql "$(cat query.sql)"'),
    "clickhouse": ("query.sql",
                   "curl -sS --fail-with-body clickhouse:8123 --data-binary @query.sql"),
}


class Failure(Exception):
    pass


class Job:
    """A shell line, with all that it starts."""

    def __init__(self, line: str) -> None:
        self.output = tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace")
        self.process = subprocess.Popen(
            ["bash", "-e", "-o", "pipefail", "-c", line], stdin=subprocess.DEVNULL,
            stdout=self.output, stderr=subprocess.STDOUT, start_new_session=True)

    def is_busy(self) -> bool:
        states = []
        for path in Path("/proc").glob("[0-9]*/task/*/stat"):
            with contextlib.suppress(OSError):
                states.append(path.read_text().rpartition(") ")[2][0])
        return states.count("R") + states.count("D") > 1  # one is this reader

    def settle(self) -> None:
        """Waits until it has ended, or the whole machine has been asleep for a while."""
        def is_settled() -> bool:
            for _ in range(4):
                time.sleep(0.04)
                if self.process.poll() is None and self.is_busy():
                    return False
            return True
        wait_until("a command to come to rest", is_settled)

    def send(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def finish(self, *statuses: int) -> str:
        try:
            status = self.process.wait(TIMEOUT_S)
        except subprocess.TimeoutExpired as error:
            raise Failure("it did not end") from error
        finally:
            self.send(signal.SIGKILL)
        with self.output:
            self.output.seek(0)
            output = self.output.read()
        if status not in statuses:
            raise Failure(f"status {status}\n{output[-2000:]}")
        return output

    def interrupt(self) -> str:
        self.send(signal.SIGINT)
        return self.finish(0, -signal.SIGINT, 128 + signal.SIGINT)


def is_in_order(some: list[str], others: Iterator[str]) -> bool:
    return all(each in others for each in some)


def run_command(example: Example, background: list[Job]) -> None:
    job = Job(example.text.removesuffix("&"))
    if example.text.endswith("&"):
        job.settle()
        background.append(job)
        return
    if ENDLESS.search(example.text):
        job.settle()
        if "--format tracy" in example.text:
            background.append(Job("tracy-capture -a 127.0.0.1 -o /dev/null"))
            job.settle()
        output = job.interrupt()
    else:
        output = job.finish(1 if any(map(BAD_NEWS.match, example.shown)) else 0)
    # A page is narrower than the terminal here, so it may lack columns.
    shown, real = headings_of(example.shown), headings_of(output.splitlines())
    if example.shown and not (shown and is_in_order(shown, iter(real))):
        raise Failure(f"it shows the headings {shown}, and they are {real}")


def send_request(request: str) -> None:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(TIMEOUT_S)
        connection.connect("/run/profd/view.sock")
        connection.sendall(msgpack.packb(json.loads(request)))
        reply = next(msgpack.Unpacker(connection.makefile("rb", buffering=0)))
    if "error" in reply:
        raise Failure(reply["error"])


def run(example: Example, background: list[Job]) -> None:
    language = example.language
    if language == "sql" and " FINAL" in example.text:
        language = "clickhouse"
    if language == "sh":
        run_command(example, background)
    elif language == "json":
        send_request(example.text)
    elif language in LANGUAGES:
        file, line = LANGUAGES[language]
        Path(file).write_text(example.text, "utf-8")
        Job(line).finish(0)
    else:
        raise Failure(f"nothing runs the language {language!r}")
