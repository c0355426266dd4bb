"""Uses reports as a person would. They share one browser, since starting it is most of the cost."""
import json
import shlex
import subprocess
from typing import Any

from browser import Browser

HOSTILE = ["</script><script>alert(1)</script>", "<img src=x onerror=alert(1)>", "<!--<script ",
           "\"><svg onload=alert(1)>", "' onfocus='alert(1)", "]]></metadata>", "&lt;&amp", "%s%n",
           "`profctl <b>`", "__proto__", "物理演算 🎮", " padded "]
SPELLED_OUT = {b"two\nlines\ttab": "two\\nlines\\ttab", b"bad\xffbyte": "bad\ufffdbyte",
               "\uffff\u202e".encode(): "\\uffff\\u202e", b"\x1b[31m": "\\x1b[31m"}
ELEMENTS = set("html head meta title style body header h1 h2 h3 dl div dt dd p code b span nav a "
               "input main section button svg g rect text path metadata table thead tbody tr th td "
               "figure figcaption footer script aside".split())


def profctl(*words: str | bytes) -> bytes:
    return subprocess.run(["profctl", *words], check=True, stdout=subprocess.PIPE).stdout


def rows_of(*question: str) -> Any:
    return json.loads(profctl(*question, "--format=json"))["rows"]


def same(found: object, expected: object) -> None:
    assert found == expected, f"{found!r} is not {expected!r}"


def widths(browser: Browser) -> dict[str, float]:
    return dict(browser.each(".flame g > svg", "[it.lastChild.textContent, "
                             "Math.round(parseFloat(it.getAttribute('width')) * 10) / 10]"))


def zones(browser: Browser) -> list[str]:
    names = browser.each("#zones tbody tr:not([hidden]) td:first-child")
    return [name.removesuffix(" ~") for name in names]


def zoom_sort_and_search(browser: Browser) -> None:
    profctl("report", "--db=stdin-zones.profd", "--run=1", "-o", "stdin-zones.html")
    browser.open("stdin-zones.html")
    whole = {"all": 100, "main": 100, "parse": 75, "lex": 50, "emit": 12.5}
    same(widths(browser), whole)
    browser.point(".flame g > svg", "parse")
    same(browser.each("aside div"),
         ["parse", "75.0% of all", "total 6.00 ms, self 2.00 ms, 2 calls"])
    browser.click(".flame g > svg", "parse")
    same(widths(browser), {"all": 100, "main": 100, "parse": 100, "lex": 66.7})
    browser.press("Escape")
    same(widths(browser), whole)

    same(zones(browser), ["lex", "parse", "emit", "main"])
    browser.click("#zones th", "TOTAL")
    same(zones(browser), ["main", "parse", "lex", "emit"])
    browser.click("#zones th", "TOTAL")
    same(zones(browser), ["emit", "lex", "parse", "main"])
    same(browser.each(".histogram:not([hidden]) b"), zones(browser))
    browser.click("#zones th", "ZONE")
    same(zones(browser), ["emit", "lex", "main", "parse"])

    browser.click("nav input")
    browser.type("E")
    same(zones(browser), ["emit", "lex", "parse"])
    same(browser.each(".flame .found"), ["parse", "lex", "emit"])
    same(browser.each("#flame-graph header span"), ["87.5% of the time matches"])
    browser.click("#zones td", "parse")
    same(browser.each(".histogram:not([hidden]) b"), ["parse"])
    browser.point(".histogram:not([hidden]) > div", across=0.99)
    same(browser.each("aside div")[1], "1 call, 50%")


def compare_with_a_base(browser: Browser) -> None:
    profctl("report", "--db=stdin-zones.profd", "--base=1", "-o", "change.html")
    profctl("export", "--format=svg", "--db=stdin-zones.profd", "--base=1", "-o", "change.svg")
    for file, control in [("change.html", "button"), ("change.svg", "tspan")]:
        browser.open(file)
        same(widths(browser), {"all": 100, "main": 100, "parse": 25, "emit": 62.5})
        same(browser.each(".flame .more4"), ["emit"])
        browser.click(control, "Show the base")
        same(browser.each(".flame .less4"), ["lex"])
    browser.reply_to_prompt = "LEX"
    browser.click("tspan", "Search")
    browser.reply_to_prompt = ""
    same(browser.each("tspan")[-1], "50.0% of the time matches")
    browser.point(".flame g > svg", "emit")
    assert "self +4.00 ms (+400.0%)" in browser.each(".flame title")[0]
    browser.open("change.html")
    assert "emit" in browser.each("#changes td")


def read_the_charts(browser: Browser) -> None:
    profctl("record", "-o", "sample-game.profd", "--", "sample-game", "100")
    profctl("report", "--db=sample-game.profd", "-o", "sample-game.html")
    browser.open("sample-game.html")
    same(browser.each("nav a"), ["Flame graph", "Zones", "Latency", "Frames", "Plots", "Locks",
                                 "Memory", "Messages", "Processes"])
    counted = browser.each(".histogram", "[it.querySelector('b').textContent, it.dataset.bars]")
    same({name: sum(map(int, bars.split()[1::2])) for name, bars in counted},
         {row["name"]: row["count"] for row in rows_of("query", "--db=sample-game.profd")})
    for kind, key in [("frames", "max_ns"), ("plots", "max"), ("memory", "peak_bytes")]:
        data = browser.each(f"#{kind} .trend", "it.dataset.slots")[0]
        slots = [[float(word) for word in slot.split()] for slot in data.split(",")]
        answer = rows_of(kind, "--db=sample-game.profd")[0]
        same(max(max(slot[2:]) for slot in slots), answer[key])
        same(sum(slot[1] for slot in slots), answer["count"] + answer.get("frees", 0))

    browser.click("#plots th", "MAX")
    by_max = sorted(rows_of("plots", "--db=sample-game.profd"), key=lambda row: -row["max"])
    same(browser.each("#plots td:first-child")[0], by_max[0]["name"])

    browser.drag("#frames .trend > div", 0.25, 0.75)
    profctl(*shlex.split(browser.each("#frames .trend code")[0])[1:], "--db=sample-game.profd")
    browser.open("part.html")
    assert browser.each("body > header code")[0].startswith("--since ")

    colours = {}
    for scheme in ("light", "dark"):
        browser.prefer(scheme)
        colours[scheme] = int(browser.each("body", "getComputedStyle(it).backgroundColor")[0]
                              .split(",")[1])
    assert colours["dark"] < 50 and colours["light"] > 200, colours
    browser.resize(400, 800)
    assert browser.value("document.documentElement.scrollWidth") <= 400
    browser.resize(1280, 800)


def read_hostile_names(browser: Browser) -> None:
    profctl("record", "-o", "<b>.profd", "--", "named", *SPELLED_OUT, *HOSTILE)
    names = {*HOSTILE, *SPELLED_OUT.values()}
    profctl("report", "--db=<b>.profd", "--base=<b>.profd", "-o", "hostile.html")
    browser.open("hostile.html")
    assert set(browser.each("*", "it.localName")) <= ELEMENTS
    same(len(browser.each("script")), 1)
    same(browser.each("*", "it.getAttributeNames().filter(name => /^on|^src/.test(name))",
                      ).count([]), len(browser.each("*", "0")))
    same(set(zones(browser)), names)
    for selector in (".histogram b", "#frames b", "#memory b", "#frames td", "#plots td",
                     "#locks td", "#memory td", "#messages td"):
        same((selector, names - set(browser.each(selector))), (selector, set()))
    assert not browser.value("/NaN|Infinity/.test(document.querySelector('main').innerHTML)")
    profctl("export", "--format=svg", "--db=<b>.profd", "--by=thread", "-o", "hostile.svg")
    browser.open("hostile.svg")
    same(len(browser.each("script")), 1)
    same(names - set(browser.value("readFrames(document.querySelector('metadata').textContent)"
                                   ".map(frame => frame.name)")), set())
    profctl("report", "--db=<b>.profd", "--process=<img src=x>*", "-o", "no.html")
    browser.open("no.html")
    assert "--process '<img src=x>*'" in browser.each("body > header code")[0]
    profctl("report", "--db=<b>.profd", "--zone=[etuz][xine][tnir][ryto]*", "-o", "numbers.html")
    browser.open("numbers.html")
    same(set(browser.each("#plots b")), {"extremes", "tiny", "unit", "zero"})
    assert set(browser.each("*", "it.localName")) <= ELEMENTS
    assert not browser.value("/NaN|Infinity/.test(document.querySelector('main').innerHTML)")


with Browser() as shared:
    for visit in (zoom_sort_and_search, compare_with_a_base, read_the_charts, read_hostile_names):
        visit(shared)
