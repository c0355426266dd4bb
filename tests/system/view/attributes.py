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


def colors(page: ViewerPage, row: int) -> list[str]:
    """Those of a row of zones, along a line above the labels."""
    return page.colors(page.heights("made up").start + 5 + 18 * row)


def stands_out(page: ViewerPage, start: int, end: int) -> bool:
    """Whether, in both rows, as many pixels as that time takes have the colour of its middle."""
    left, right = page.x_of(start), page.x_of(end)
    return all(abs(line.count(line[int(left + right) // 2]) - (right - left)) < 10
               for line in (colors(page, 0), colors(page, 1)))


def has_neighbours(page: ViewerPage) -> bool:
    return colors(page, 0)[:100].count(page.theme_color("card")) < 50


profctl("record", "-o", "a.profd", "--", "requests", "many", "2000")
longest = json.loads(profctl("calls", *STORE, "--zone", "request", "--format", "json"))["rows"][0]
with ViewerPage() as page, ViewServer(*STORE) as server:
    page.show(server.address)
    page.press("/")
    page.type("id>=1000 id<1001")
    page.press("Enter")
    page.wait_for_selection("zones", longest["start_ns"], longest["end_ns"])

    start, end = longest["start_ns"], longest["end_ns"]
    page.value(f"location.hash = 'search=id%3D1000&range={start - 500_000}_{end + 500_000}'")
    wait_until(lambda: page.time("start") == start - 500_000)
    wait_until(lambda: stands_out(page, start, end) and has_neighbours(page))
    page.click(".search button", "Only")
    wait_until(lambda: stands_out(page, start, end) and not has_neighbours(page))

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
