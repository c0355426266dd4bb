"""Firefox, driven through Marionette, draws the timeline: by the redirect file, and through a
forwarded port."""
import contextlib
import json
import os
import select
import socket
import socketserver
import subprocess
import threading
from pathlib import Path
from typing import Any

from view_server import TIMEOUT_S, ViewServer, profctl, wait_until

# With these it takes any free port, and reaches for nothing beyond this machine.
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0,
               "network.captive-portal-service.enabled": False,
               "network.connectivity-service.enabled": False, "browser.startup.page": 0,
               "dom.ipc.processPrelaunch.enabled": False}
TIMELINE = """
    const timeline = document.querySelector('[aria-label="Timeline"][aria-busy="false"]');
    if (!timeline) return null;
    const canvas = timeline.querySelector('canvas');
    const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    return {port: Number(location.port), end: Number(timeline.dataset.end),
            text: timeline.textContent, colors: new Set(new Uint32Array(data.buffer)).size};"""


class Firefox:
    def __init__(self) -> None:
        profile = Path("firefox").resolve()
        profile.mkdir()
        (profile / "user.js").write_text("".join(f'user_pref("{name}", {json.dumps(value)});\n'
                                                 for name, value in PREFERENCES.items()))
        self.process = subprocess.Popen(
            ["firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile],
            env=os.environ | {"HOME": str(profile)}, stdout=subprocess.DEVNULL)
        port = profile / "MarionetteActivePort"
        wait_until(lambda: port.exists() and port.read_text(), 3 * TIMEOUT_S)
        connection = socket.create_connection(("127.0.0.1", int(port.read_text())), 3 * TIMEOUT_S)
        self.stream = connection.makefile("rwb")
        self.receive()
        self.call("WebDriver:NewSession")

    def receive(self) -> Any:
        length = b""
        while (byte := self.stream.read(1)) != b":":
            assert byte, "Firefox has closed the connection"
            length += byte
        return json.loads(self.stream.read(int(length)))

    def call(self, command: str, **parameters: Any) -> Any:
        """Returns None if a script's page went away while it ran."""
        message = json.dumps([0, 1, command, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error or "unloaded" in error["message"], error
        return result and result.get("value")


def forward(port: int) -> int:
    """Does as `ssh -L` does, from another port, which it returns."""
    class Relay(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection(("127.0.0.1", port)) as far, contextlib.suppress(OSError):
                other = {far: self.request, self.request: far}
                while data := (ready := select.select(other, [], [])[0][0]).recv(1 << 16):
                    other[ready].sendall(data)

    relay = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay)
    relay.daemon_threads = True
    threading.Thread(target=relay.serve_forever, daemon=True).start()
    return relay.server_address[1]


profctl("record", "-o", "run.profd", "--", "every-kind")
Path("xdg-open").symlink_to("/bin/true")
environment = os.environ | {"PATH": f"{os.getcwd()}:{os.environ['PATH']}", "DISPLAY": ":9",
                            "HOME": os.getcwd(), "XDG_RUNTIME_DIR": os.getcwd()}
with ViewServer("--db", "run.profd", opens_browser=True, env=environment) as server:
    redirect = wait_until(lambda: list(Path.cwd().glob("profctl-view-*.html")))[0]
    forwarded = forward(server.port)
    firefox = Firefox()
    try:
        for address, port in ((redirect.as_uri(), server.port),
                              (f"http://127.0.0.1:{forwarded}/?token={server.token}", forwarded)):
            firefox.call("WebDriver:Navigate", url=address)
            shown = wait_until(lambda: firefox.call("WebDriver:ExecuteScript", script=TIMELINE))
            assert shown["port"] == port and shown["end"] >= server.get("timeline")["end_ns"], shown
            assert "every-kind" in shown["text"] and shown["colors"] > 5, shown
    finally:
        firefox.process.kill()
        firefox.process.wait()
