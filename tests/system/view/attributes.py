"""The search and the panels pick calls by their attributes."""
import json

from view_server import ViewServer, profctl, wait_until
from viewer_page import ViewerPage

STORE = ("--db", "a.profd")
OPEN = ".panel.is-open"


def choose(page: ViewerPage, name: str, value: str) -> None:
    page.each(f"{OPEN} [name={name}]", f"(it.value = {json.dumps(value)},"
              " it.dispatchEvent(new Event(it.options ? 'change' : 'input')))")
    wait_until(lambda: page.state(f"panel.{name}") == value)


def ranking(page: ViewerPage) -> list[list[str]]:
    return page.each(f'{OPEN} [aria-label="Ranking"] tbody tr',
                     "[...it.cells].map(cell => cell.textContent.trim())")


def painted(page: ViewerPage, row: int) -> int:
    """How many pixels of a row of zones are not grey, along a line above the labels."""
    line = page.colors(page.heights("made up").start + 5 + 18 * row)
    return sum(max(rgb) - min(rgb) > 24 for rgb in (bytes.fromhex(color[1:]) for color in line))


profctl("record", "-o", "a.profd", "--", "requests", "many", "2000")
longest = json.loads(profctl("calls", *STORE, "--zone", "request", "--format", "json"))["rows"][0]
with ViewerPage() as page, ViewServer(*STORE) as server:
    page.show(server.address)
    page.press("/")
    page.type("id>=1000 id<1001")
    page.press("Enter")
    page.wait_for_selection("zones", longest["start_ns"], longest["end_ns"])

    sight = f"{longest['start_ns'] - 500_000}_{longest['end_ns'] + 500_000}"
    page.value(f"location.hash = 'search=id%3D1000&only=1&range={sight}'")
    wait_until(lambda: page.time("start") == longest["start_ns"] - 500_000)
    width = page.x_of(longest["end_ns"]) - page.x_of(longest["start_ns"])
    for depth in (0, 1):
        wait_until(lambda: abs(painted(page, depth) - width) < 10)

    page.click("[role=tab]", "Ranking")
    choose(page, "by", "attr:")
    wait_until(lambda: "The calls have: id." in page.each(OPEN, "it.innerText")[0])
    choose(page, "key", "id")
    wait_until(lambda: [row[:3] for row in ranking(page)[:2]]
               == [["1000", "request", "1"], ["0", "request", "20"]])
    page.click(f'{OPEN} [aria-label="Ranking"] tbody tr:nth-child(2) td')
    wait_until(lambda: sorted(row[:2] for row in ranking(page))
               == [["db", "20"], ["request", "20"]])
    assert page.state("panel.where") == "id=0"
