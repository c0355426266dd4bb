"""The viewer's page in a browser, with the means to see and touch its timeline."""
import json
import sys
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from view_server import wait_until

sys.path.append(str(Path(__file__).parent.parent))
from browser import Browser  # noqa: E402

TIMELINE = "[aria-label=Timeline]"
CANVAS = f"document.querySelector('{TIMELINE} canvas')"


class ViewerPage(Browser):
    """Heights are from the top of the timeline, and times are ns."""

    def show(self, address: str) -> None:
        self.open(address)
        self.settle()

    def settle(self) -> None:
        wait_until(lambda: self.each(TIMELINE, "it.ariaBusy") == ["false"])

    def do(self, *chords: str) -> None:
        self.press(*chords)
        self.settle()

    def state(self, name: str) -> str:
        """A part of the address, which follows the view after a moment."""
        return dict(parse_qsl(self.value("location.hash.slice(1)"))).get(name, "")

    def wait_for_selection(self, kind: str, start: int, end: int) -> None:
        wait_until(lambda: self.state("selection").split("*")[:3] == [kind, str(start), str(end)])
        self.settle()

    def time(self, name: str) -> float:
        """The "start" or "end" of what is drawn, or the "storedEnd" of its data."""
        return float(self.each(TIMELINE, f"it.dataset.{name}")[0])

    def sight(self) -> tuple[float, float]:
        start, end = self.each(TIMELINE, "[it.dataset.start, it.dataset.end]")[0]
        return float(start), float(end)

    def x_of(self, time: float) -> float:
        start, end = self.sight()
        return (time - start) / (end - start) * self.value(f"{CANVAS}.width")

    def titles(self, within: str = "") -> list[str]:
        return self.each(f".headings {within} .fold b")

    def heights(self, title: str) -> range:
        """Those of the group of tracks with that title."""
        return range(*self.value(f"""{{
            const box = [...document.querySelectorAll('.headings .group:not(.process)')]
                .find(it => it.querySelector('b').textContent == {json.dumps(title)})
                .getBoundingClientRect();
            [box.top, box.bottom].map(y => Math.round(y - {CANVAS}.getBoundingClientRect().top));
        }}"""))

    def colors(self, y: int) -> list[str]:
        """One line of the timeline's pixels, as #rrggbb."""
        # From a copy, since Chromium warns of a canvas that is read often.
        pixels = self.value(f"""{{
            const copy = new OffscreenCanvas({CANVAS}.width, 1).getContext('2d');
            copy.drawImage({CANVAS}, 0, -{y});
            [...copy.getImageData(0, 0, copy.canvas.width, 1).data];
        }}""")
        return ["#" + bytes(pixels[at:at + 3]).hex() for at in range(0, len(pixels), 4)]

    def theme_color(self, name: str) -> str:
        return self.value(f"""{{
            const context = new OffscreenCanvas(1, 1).getContext('2d');
            context.fillStyle = getComputedStyle(document.body).getPropertyValue('--{name}');
            context.fillStyle;
        }}""")

    def mouse_at(self, kind: str, x: float, y: float, **details: Any) -> None:
        left, top = self.value(f"['x', 'y'].map(side => {CANVAS}.getBoundingClientRect()[side])")
        self.call("Input.dispatchMouseEvent", type=kind, x=left + x, y=top + y, **details)

    def drag_at(self, x: float, to_x: float, y: float, **details: Any) -> None:
        self.mouse_at("mousePressed", x, y, button="left", clickCount=1, **details)
        self.mouse_at("mouseMoved", to_x, y, button="left", buttons=1, **details)
        self.mouse_at("mouseReleased", to_x, y, button="left", clickCount=1, **details)

    def click_at(self, x: float, y: float) -> None:
        self.drag_at(x, x, y)

    def tip_at(self, x: float, y: float) -> list[str]:
        self.mouse_at("mouseMoved", x, y)
        return self.each(".tip div")
