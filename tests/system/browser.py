"""Headless Chromium, driven through its DevTools pipe with real mouse and key events."""
import base64
import json
import os
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from string import ascii_uppercase
from typing import Any
from urllib.parse import urljoin

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-extensions",
         "--disable-dev-shm-usage", "--remote-debugging-pipe",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
TROUBLES = {"Runtime.exceptionThrown", "Log.entryAdded", "Runtime.consoleAPICalled"}
MODIFIERS = {"Alt": 1, "Control": 2, "Meta": 4, "Shift": 8}
# Chromium's own actions, such as Tab and scrolling, go by a key's number.
NAMED_KEYS = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, "PageUp": 33, "PageDown": 34,
              "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39,
              "ArrowDown": 40, "Delete": 46}
# A US keyboard: each key's code, its number, and what it types without and with Shift.
TYPING_KEYS = [
    *((f"Key{letter}", ord(letter), letter.lower() + letter) for letter in ascii_uppercase),
    *((f"Digit{n}", ord(str(n)), f"{n}{sign}") for n, sign in enumerate(")!@#$%^&*(")),
    ("Space", 32, "  "), ("Semicolon", 186, ";:"), ("Equal", 187, "=+"), ("Comma", 188, ",<"),
    ("Minus", 189, "-_"), ("Period", 190, ".>"), ("Slash", 191, "/?"), ("Backquote", 192, "`~"),
    ("BracketLeft", 219, "[{"), ("Backslash", 220, "\\|"), ("BracketRight", 221, "]}"),
    ("Quote", 222, "'\"")]


def key_event(chord: str) -> dict[str, Any]:
    """Takes a key's name, code or character after any modifiers: "w", "?", "Control+Enter"."""
    *held, key = re.split(r"(?<=\w)\+", chord)
    modifiers = sum(MODIFIERS[name] for name in held)
    if key in NAMED_KEYS:
        code, number, text = key, NAMED_KEYS[key], "\r" * (key == "Enter")
    else:
        code, number, typed = next(row for row in TYPING_KEYS if key in (row[0], *row[2]))
        if key == typed[1] != typed[0]:
            modifiers |= MODIFIERS["Shift"]
        key = text = typed[bool(modifiers & MODIFIERS["Shift"])]
    return {"key": key, "code": code, "windowsVirtualKeyCode": number, "modifiers": modifiers,
            "text": "" if modifiers & ~MODIFIERS["Shift"] else text}


class Browser:
    """Any script error, log entry, unexpected dialog or request for another file is an error."""

    def __init__(self) -> None:
        home = Path("browser").resolve()
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 >browser.log 2>&1', "sh", *FLAGS,
             f"--user-data-dir={home}", *(["--no-sandbox"] if os.geteuid() == 0 else [])],
            env=os.environ | {"HOME": str(home)}, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.pending = b""
        self.calls = 0
        self.session: dict[str, str] = {}
        self.allowed: tuple[str, ...] = ()
        self.reply_to_prompt = ""
        self.may_fail_requests = False
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(1280, 800)

    def __enter__(self) -> "Browser":
        return self

    def __exit__(self, *exception: object) -> None:
        self.session = {}
        self.send("Browser.close")
        self.process.communicate()

    def send(self, method: str, **parameters: Any) -> int:
        assert self.process.stdin
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": parameters} | self.session
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        return self.calls

    def receive(self) -> Any:
        assert self.process.stdout
        while b"\0" not in self.pending:
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, Path("browser.log").read_text()
            self.pending += more
        text, self.pending = self.pending.split(b"\0", 1)
        message = json.loads(text)
        event = message.get("method")
        if event == "Log.entryAdded" and message["params"]["entry"]["source"] == "network":
            assert self.may_fail_requests, message
        else:
            assert event not in TROUBLES and "error" not in message, message
        if event == "Network.requestWillBeSent":
            assert message["params"]["request"]["url"].startswith(self.allowed), message
        if event == "Page.javascriptDialogOpening":
            assert self.reply_to_prompt and message["params"]["type"] == "prompt", message
            self.send("Page.handleJavaScriptDialog", accept=True, promptText=self.reply_to_prompt)
        return message

    def call(self, method: str, **parameters: Any) -> Any:
        number = self.send(method, **parameters)
        while (message := self.receive()).get("id") != number:
            pass
        return message["result"]

    def open(self, place: str) -> None:
        """Takes a file's path, or an address. A served page may ask its own server for more."""
        is_served = place.startswith("http://")
        address = place if is_served else Path(place).resolve().as_uri()
        self.allowed = (urljoin(address, "/"), "data:") if is_served else (address,)
        assert "errorText" not in (loaded := self.call("Page.navigate", url=address)), loaded
        while not self.value("document.readyState == 'complete' &&"
                             f" document.URL.startsWith({json.dumps(address.split('#')[0])})"):
            time.sleep(0.02)

    def resize(self, width: int, height: int) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def prefer(self, scheme: str) -> None:
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])

    def value(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, (expression, answer)
        return answer["result"].get("value")

    def each(self, selector: str, expression: str = "it.textContent") -> list[Any]:
        return self.value(f"[...document.querySelectorAll({json.dumps(selector)})]"
                          f".map(it => {expression})")

    def mouse(self, kind: str, selector: str, text: str = "", across: float = 0.5,
              **details: Any) -> None:
        """Acts on the first element that fits, and has that text if one is given."""
        x, y = self.value(f"""{{
            const it = [...document.querySelectorAll({json.dumps(selector)})]
                .find(it => [it.textContent, ''].includes({json.dumps(text)}));
            it.scrollIntoView({{block: 'center'}});
            const box = it.getBoundingClientRect();
            [box.left + box.width * {across}, box.top + box.height / 2]; }}""")
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **details)

    def point(self, selector: str, text: str = "", across: float = 0.5) -> None:
        self.mouse("mouseMoved", selector, text, across)

    def drag(self, selector: str, start: float, end: float, text: str = "") -> None:
        self.mouse("mousePressed", selector, text, start, button="left", clickCount=1)
        self.mouse("mouseMoved", selector, text, end, button="left", buttons=1)
        self.mouse("mouseReleased", selector, text, end, button="left", clickCount=1)

    def click(self, selector: str, text: str = "") -> None:
        self.drag(selector, 0.5, 0.5, text)

    def type(self, text: str) -> None:
        self.call("Input.insertText", text=text)

    @contextmanager
    def hold(self, chord: str, **other_layout: str) -> Iterator[None]:
        """See key_event(). With key="z", say, the physical key types that instead."""
        event = key_event(chord) | other_layout
        self.call("Input.dispatchKeyEvent", type="keyDown", **event)
        yield
        self.call("Input.dispatchKeyEvent", type="keyUp", **event | {"text": ""})

    def press(self, *chords: str) -> None:
        for chord in chords:
            with self.hold(chord):
                pass

    def screenshot(self, path: str) -> None:
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
