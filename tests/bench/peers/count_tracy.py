"""count_tracy.py PORT: drains Tracy's client with the tests' decoder, and prints its zones' count.
"""
import sys
from typing import Any

from tracy_viewer import Viewer


class Counter(Viewer):
    zones = 0

    def on_begin(self, *fields: Any) -> None:
        pass

    def on_end(self, delta: int) -> None:
        self.zones += 1


counter = Counter("127.0.0.1", int(sys.argv[1]), 76)
counter.run()
print(counter.zones)
