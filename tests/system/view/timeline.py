"""The timeline, on an imported trace whose times are known."""
import json
import math
from pathlib import Path

from view_server import ViewServer, profctl, wait_until
from viewer_page import TIMELINE, ViewerPage

MARKUP = "<img src=x onerror=alert(1)>"
TICKS, TICK_US, SLOW_TICK, SLOW_US = 50_000, 20, 31_000, 390
RARE_STARTS_US = [200_010, 700_010]
THREADS = 2000
END_NS = TICKS * TICK_US * 1000
SLOW = (SLOW_TICK * TICK_US * 1000, (SLOW_TICK * TICK_US + SLOW_US) * 1000)
SHIFT = 8


def write_trace():
    def zone(name, start, length, pid=1, tid=1):
        return {"ph": "X", "name": name, "ts": start, "dur": length, "pid": pid, "tid": tid}

    def name(kind, text, pid, tid=0):
        return {"ph": "M", "name": f"{kind}_name", "args": {"name": text}, "pid": pid, "tid": tid}

    events = [name("process", "server", 1), name("thread", "main", 1, 1),
              name("thread", MARKUP, 1, 2), name("process", "pool", 2),
              zone("serve", 0, TICKS * TICK_US), zone(MARKUP, 100_000, 500_000, tid=2),
              *(zone("rare", start, 5) for start in RARE_STARTS_US)]
    events += [zone("tick", tick * TICK_US, SLOW_US if tick == SLOW_TICK else 8)
               for tick in range(TICKS) if not 0 < tick - SLOW_TICK <= SLOW_US // TICK_US]
    for tid in range(100, 100 + THREADS):
        events += [name("thread", f"worker {tid}", 2, tid), zone("job", tid * 400, 90_000, 2, tid)]
    Path("trace.json").write_text(json.dumps(events))


def span(page):
    start, end = page.sight()
    return end - start


def tick_line(page):
    """The middle of the row below `serve`."""
    return page.heights("main").start + 30


def painted(page, y):
    """The pixels of a line that have a zone's colour. The ground and its rules are grey."""
    channels = [bytes.fromhex(color[1:]) for color in page.colors(y)]
    return [x for x, pixel in enumerate(channels) if max(pixel) - min(pixel) > 14]


def the_whole_run_shows_and_few_of_its_threads_are_in_the_document(page):
    start, end = page.sight()
    assert -0.01 * END_NS < start <= 0 and END_NS <= end < 1.01 * END_NS, (start, end)
    assert page.titles()[:5] == ["server", "main", MARKUP, "pool", "worker 100"]
    assert len(page.titles()) < 40
    filled = painted(page, page.heights(MARKUP).start + 4)
    assert abs(filled[0] - page.x_of(100e6)) < 2 and abs(filled[-1] - page.x_of(600e6)) < 3
    assert page.tip_at(page.x_of(300e6), page.heights(MARKUP).start + 9) == [MARKUP, "500 ms"]


def one_slow_call_among_many_is_flagged_and_a_click_selects_it(page):
    page.click(".fold b", "main")
    page.settle()
    y = tick_line(page)
    assert page.x_of(SLOW[1]) - page.x_of(SLOW[0]) < 1
    assert len(painted(page, y)) > page.x_of(END_NS) - page.x_of(0) - 3
    flagged = [x for x, color in enumerate(page.colors(y)) if color == page.theme_color("bad")]
    assert len(flagged) == 1 and abs(flagged[0] - page.x_of(SLOW[0])) < 3, flagged
    page.click_at(flagged[0] + 2, y)
    page.wait_for_selection("zones", *SLOW)


def keys_step_between_zones_and_fit_them(page):
    page.do("f")
    start, end = page.sight()
    assert start < SLOW[0] < SLOW[1] < end and end - start < 1.2 * SLOW_US * 1000
    assert page.tip_at(500, tick_line(page)) == ["tick", "390 us"]
    # A tile's edge cuts this zone, and the label must still give its whole length.
    assert page.tip_at(500, tick_line(page) - 18) == ["serve", "1.00 s"]
    page.press(",")
    before = SLOW[0] - TICK_US * 1000
    page.wait_for_selection("zones", before, before + 8000)
    page.press("Shift+ArrowUp")
    page.wait_for_selection("zones", 0, END_NS)
    page.do("Escape")
    wait_until(lambda: not page.state("selection"))


def keys_go_by_their_place_and_back_returns(page):
    page.mouse_at("mouseMoved", -50, 100)
    first = page.sight()
    wait_until(lambda: page.state("range") == f"{math.floor(first[0])}_{math.ceil(first[1])}")
    page.value("history.pushState(null, '', location.href)")
    with page.hold("KeyW", key="z", text="z"):
        wait_until(lambda: span(page) < (first[1] - first[0]) / 2)
    page.settle()
    close = page.sight()
    assert math.isclose(sum(close), sum(first))
    page.do("d")
    assert page.sight()[0] > close[0] and math.isclose(span(page), close[1] - close[0])
    page.do("s")
    assert span(page) > close[1] - close[0]
    for _ in range(4):
        last = page.sight()
        if all(abs(now - then) <= 1 for now, then in zip(last, first)):
            return
        page.value("history.back()")
        wait_until(lambda: page.sight() != last)
    raise AssertionError("Back did not return to the first view")


def the_mouse_zooms_drags_and_selects_a_range(page):
    page.do("0")
    x, y = round(page.x_of(250e6)), tick_line(page)
    start, end = page.sight()
    under = start + (end - start) * x / len(page.colors(y))
    page.mouse_at("mouseWheel", x, y, deltaX=0, deltaY=-500)
    wait_until(lambda: span(page) < END_NS / 3)
    assert abs(page.x_of(under) - x) < 1
    page.drag_at(x, x + 200, y)
    page.settle()
    assert abs(page.x_of(under) - x - 200) < 1
    page.drag_at(100, 300, y, modifiers=SHIFT)
    wait_until(lambda: page.state("selection").startswith("range*"))
    edges = [page.x_of(int(time)) for time in page.state("selection").split("*")[1:]]
    assert [round(edge) for edge in edges] == [100, 300]
    page.drag(".overview", 0.8, 0.9)
    page.settle()
    assert [round(time / END_NS, 1) for time in page.sight()] == [0.8, 0.9]
    page.value(f"document.querySelector('{TIMELINE}').focus()")
    page.do("Escape", "0")


def the_search_goes_round_and_can_hide_the_rest(page):
    page.press("/")
    page.type("RAR")
    first, second = ((start * 1000, start * 1000 + 5000) for start in RARE_STARTS_US)
    for chord, found in [("Enter", first), ("Enter", second), ("Enter", first),
                         ("Shift+Enter", second)]:
        page.press(chord)
        page.wait_for_selection("zones", *found)
        assert page.sight()[0] < found[0] < found[1] < page.sight()[1] < found[1] + 1e6
    page.do("Escape", "Escape", "0", "o")
    shown = painted(page, tick_line(page))
    near = [[x for x in shown if abs(x - page.x_of(start)) < 3] for start, _ in (first, second)]
    assert all(near) and sum(near, []) == shown, shown
    page.press("o", "/")
    page.type("absent")
    page.press("Enter")
    wait_until(lambda: page.each(".status span") == ["No zone matches “absent”."])
    page.do("Control+a", "Backspace", "Escape")


def tracks_filter_pin_fold_and_scroll(page):
    page.press("t")
    page.type("worker 209")
    page.do("Escape")
    assert page.titles() == ["pool", "worker 209", *(f"worker 209{n}" for n in range(10))]
    page.click("[aria-label='Pin worker 2099']")
    page.do("t", "Control+a", "Backspace", "Escape")
    for _ in range(3):
        page.do("PageDown")
    assert page.titles(".pinned") == ["worker 2099"] and "main" not in page.titles()
    filled = painted(page, page.heights("worker 2099").start + 4)
    assert abs(filled[0] - page.x_of(2099 * 400e3)) < 2
    page.do(*["PageUp"] * 3)
    page.click(".fold b", "pool")
    page.settle()
    assert page.titles(".scrolled") == ["server", "main", MARKUP, "pool"]


def the_address_holds_the_view(page):
    page.do("w")
    wait_until(lambda: page.state("range").startswith(f"{math.floor(page.sight()[0])}_"))
    address, titles, sight = page.value("location.href"), page.titles(), page.sight()
    page.call("Page.navigate", url="data:,")
    page.show(address)
    assert page.titles() == titles
    assert all(abs(now - then) <= 1 for now, then in zip(page.sight(), sight))


def help_opens_and_the_theme_follows_the_system(page):
    page.press("?")
    assert "W" in page.each(".help[open] kbd")
    page.press("Escape")
    assert not page.each(".help[open]")
    y = page.heights(MARKUP).stop + 60
    light = page.colors(y)[-1]
    page.prefer("dark")
    assert page.theme_color("ground") != light
    wait_until(lambda: page.colors(y)[-1] == page.theme_color("ground"))


write_trace()
profctl("import", "-o", "trace.profd", "trace.json")
with ViewServer("--db", "trace.profd") as server, ViewerPage() as opened:
    opened.prefer("light")
    opened.show(server.address)
    for step in [the_whole_run_shows_and_few_of_its_threads_are_in_the_document,
                 one_slow_call_among_many_is_flagged_and_a_click_selects_it,
                 keys_step_between_zones_and_fit_them,
                 keys_go_by_their_place_and_back_returns,
                 the_mouse_zooms_drags_and_selects_a_range,
                 the_search_goes_round_and_can_hide_the_rest,
                 tracks_filter_pin_fold_and_scroll,
                 the_address_holds_the_view,
                 help_opens_and_the_theme_follows_the_system]:
        step(opened)
