"""A running `profctl view`, and requests to it."""
import http.client
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qs, urlencode, urlsplit

TIMEOUT_S = 30


def profctl(*words: str) -> bytes:
    return subprocess.run(["profctl", *words], check=True, stdout=subprocess.PIPE,
                          timeout=TIMEOUT_S).stdout


def wait_until(condition: Callable[[], Any], timeout_s: float = TIMEOUT_S) -> Any:
    """Returns the first result of the condition that is true."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)
    return result


def start_daemon() -> subprocess.Popen[bytes]:
    reader, writer = os.pipe()
    daemon = subprocess.Popen(["profd", "--db", "store.db", "--ready-fd", str(writer)],
                              pass_fds=[writer])
    os.close(writer)
    with open(reader) as pipe:
        assert pipe.readline().strip() == "ready"
    return daemon


def stop(process: subprocess.Popen[bytes], number: int = signal.SIGTERM) -> None:
    process.send_signal(number)
    process.wait(TIMEOUT_S)


class ViewServer:
    """At the end of a `with`, it gets Ctrl-C and must exit cleanly."""

    def __init__(self, *flags: str, opens_browser: bool = False, **options: Any) -> None:
        self.process = subprocess.Popen(
            ["profctl", "view", *flags, *([] if opens_browser else ["--no-open"])],
            stdout=subprocess.PIPE, text=True, **options)
        assert self.process.stdout
        self.address = self.process.stdout.readline().strip()
        parts = urlsplit(self.address)
        assert parts.hostname == "127.0.0.1" and parts.port, self.address
        self.port = parts.port
        self.token = parse_qs(parts.query)["token"][0]

    def __enter__(self) -> "ViewServer":
        return self

    def __exit__(self, failure: object, *rest: object) -> None:
        self.process.send_signal(signal.SIGINT)
        assert self.process.wait(TIMEOUT_S) == 0 or failure

    def send(self, target: str, headers: dict[str, str] | None = None, method: str = "GET",
             body: Any = None) -> http.client.HTTPConnection:
        """With the token, unless headers are given. It does not wait for the reply."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_S)
        connection.request(method, target, body, self.bearer() if headers is None else headers)
        return connection

    def bearer(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}

    def fetch(self, route: str, **arguments: Any) -> tuple[int, bytes]:
        reply = self.send(f"/api/{route}?{urlencode(arguments)}").getresponse()
        return reply.status, reply.read()

    def get(self, route: str, **arguments: Any) -> Any:
        status, body = self.fetch(route, **arguments)
        assert status == 200, (route, arguments, status, body)
        return json.loads(body)

    def error(self, route: str, **arguments: Any) -> tuple[int, str]:
        status, body = self.fetch(route, **arguments)
        assert status != 200, (route, arguments, body[:500])
        return status, json.loads(body)["error"]
