"""Uses reports as a person would. They share one browser, since starting it is most of the cost."""
import json
import shlex
import subprocess
import sys
from typing import Any

from browser import Browser

HOSTILE = ["</script><script>alert(1)</script>", "<img src=x onerror=alert(1)>", "<!--<script ",
           "\"><svg onload=alert(1)>", "' onfocus='alert(1)", "]]></metadata>", "&lt;&amp", "%s%n",
           "`profctl <b>`", "__proto__", "物理演算 🎮", " padded "]
SPELLED_OUT = {b"two\nlines\ttab": "two\\nlines\\ttab", b"bad\xffbyte": "bad\ufffdbyte",
               "\uffff\u202e".encode(): "\\uffff\\u202e", b"\x1b[31m": "\\x1b[31m"}
ELEMENTS = set("html head meta title style body header h1 h2 h3 dl div dt dd p code b span nav a "
               "input main section button svg g rect text path metadata table thead tbody tr th td "
               "figure figcaption footer script aside pre mark".split())
LONG_NAME = "x" * 499 + "a"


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
    return [name.removesuffix(" ~") for name in browser.each("#zones td:first-child")]


def tip(browser: Browser) -> list[str]:
    return browser.each("aside div")


def search(browser: Browser, text: str) -> None:
    browser.press("Escape", "/")
    browser.type(text)


def matched(browser: Browser) -> str:
    return browser.each("#flame-graph [role=status]")[0]


def press(browser: Browser, keys: str, focus: str = "") -> None:
    """Starts from the element `focus`, which the Tab key must be able to reach."""
    if focus:
        same(browser.each(focus, "it.getAttribute('tabindex')")[0], "0")
        browser.value(f"document.querySelector({json.dumps(focus)}).focus()")
    browser.press(*keys.split())


def terminal_rows(command: str) -> list[str]:
    """The table that a command from a page gives, with its cells joined."""
    lines = profctl(*shlex.split(command)[1:], "--format=markdown").decode().splitlines()
    return [letters(line) for line in lines if line.startswith("|")][2:]


def letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.replace("&gt;", "")))


def zoom_sort_and_search(browser: Browser) -> None:
    profctl("report", "--db=stdin-zones.profd", "--run=1", "-o", "stdin-zones.html")
    browser.open("stdin-zones.html")
    whole = {"all": 100, "main": 100, "parse": 75, "lex": 50, "emit": 12.5}
    same(widths(browser), whole)
    browser.point(".flame g > svg", "parse")
    same(tip(browser), ["parse", "75.0% of all", "total 6.00 ms, self 2.00 ms, 2 calls"])
    browser.click(".flame g > svg", "parse")
    same(widths(browser), {"all": 100, "main": 100, "parse": 100, "lex": 66.7})
    browser.press("Escape")
    same(widths(browser), whole)

    browser.click("button", "Bottom up")
    same(browser.each(".flame g > svg", "it.textContent + it.getAttribute('y')"),
         "all54 lex36 parse18 main0 parse36 main18 main36 emit36 main18".split())
    browser.point(".flame g > svg", "parse")
    same(tip(browser), ["parse", "50.0% of all", "self 4.00 ms in lex"])
    browser.click("button", "Top down")

    same(zones(browser), ["lex", "parse", "emit", "main"])
    browser.click("#zones th", "TOTAL")
    same(zones(browser), ["main", "parse", "lex", "emit"])
    browser.click("#zones th", "TOTAL")
    same(zones(browser), ["emit", "lex", "parse", "main"])
    same(browser.each(".histogram b"), zones(browser))
    browser.click("#zones th", "ZONE")
    same(zones(browser), ["emit", "lex", "main", "parse"])

    browser.click("nav input")
    browser.type("X")
    same(zones(browser), ["lex"])
    search(browser, "AR")
    same(browser.each(".flame .found"), ["parse"])
    same(matched(browser), "75.0% of the time matches")
    same(browser.each(".histogram b"), ["parse"])
    browser.point(".histogram .chart", across=0.99)
    same(tip(browser)[1], "1 call, 50%")


def use_the_keys_alone(browser: Browser) -> None:
    browser.open("stdin-zones.html")
    press(browser, "ArrowDown ArrowDown ArrowRight", ".flame")
    same(tip(browser)[0], "emit")
    press(browser, "ArrowLeft Enter")
    same(widths(browser), {"all": 100, "main": 100, "parse": 100, "lex": 66.7})
    press(browser, "ArrowUp")
    same(tip(browser)[0], "main")
    press(browser, "Escape")
    same(widths(browser)["parse"], 75)
    press(browser, "End ArrowUp ArrowUp Enter", "#zones table")
    same(zones(browser), ["parse"])
    press(browser, "ArrowRight", ".histogram .chart")
    assert tip(browser)[0].startswith("1.00 ms to "), tip(browser)
    press(browser, "ArrowRight")
    assert tip(browser)[0].endswith(" to 5.00 ms"), tip(browser)


def tab_through_the_graphs(browser: Browser) -> None:
    browser.open("sample-game.html")
    graphs = ".flame, table, .chart"
    reached = set()
    for _ in browser.each("a, input, button, [tabindex]"):
        browser.press("Tab")
        reached.add(browser.value(f"[...document.querySelectorAll('{graphs}')]"
                                  ".indexOf(document.activeElement)"))
    same(reached - {-1}, set(range(len(browser.each(graphs)))))


def compare_with_a_base(browser: Browser) -> None:
    profctl("report", "--db=stdin-zones.profd", "--base=1", "-o", "change.html")
    profctl("export", "--format=svg", "--db=stdin-zones.profd", "--base=1", "-o", "change.svg")
    for file, control in [("change.html", "button"), ("change.svg", "tspan")]:
        browser.open(file)
        same(widths(browser), {"all": 100, "main": 100, "parse": 25, "emit": 62.5})
        same(browser.each(".flame .more4"), ["emit"])
        browser.click(control, "Show the base")
        same(browser.each(".flame .less4"), ["lex"])
        browser.click(control, "Show this run")
    browser.reply_to_prompt = "PARSE"
    browser.click("tspan", "Search")
    browser.reply_to_prompt = ""
    same(browser.each("tspan")[-1], "25.0% of the time matches")
    browser.click("tspan", "Show the base")
    same(browser.each("tspan")[-1], "75.0% of the time matches")
    browser.point(".flame g > svg", "emit")
    assert "self +4.00 ms (+400.0%)" in browser.each(".details")[0]
    press(browser, "ArrowDown", ".flame")
    assert browser.each(".details")[0].startswith("main")

    browser.open("change.html")
    assert "emit" in browser.each("#changes td")
    command = browser.each("#changes header code")[0]
    same(terminal_rows(command), [letters(row) for row in browser.each("#changes tbody tr")])
    search(browser, "parse")
    same(matched(browser), "25.0% of the time matches")
    browser.click("button", "Show the base")
    same(matched(browser), "75.0% of the time matches")


def read_the_charts(browser: Browser) -> None:
    profctl("record", "-o", "sample-game.profd", "--", "sample-game", "100")
    profctl("report", "--db=sample-game.profd", "-o", "sample-game.html")
    browser.open("sample-game.html")
    same(browser.each("nav a"), ["Flame graph", "Zones", "Latency", "Frames", "Plots", "Locks",
                                 "Memory", "Messages", "Processes"])
    counted = json.loads(browser.each("#latency .charts", "it.dataset.histograms")[0])
    same({name: sum(histogram["counts"]) for name, histogram in zip(zones(browser), counted)},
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

    browser.drag("#frames .chart", 0.25, 0.75)
    profctl(*shlex.split(browser.each("#frames .trend code")[0])[1:])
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


def find_the_slow_frame(browser: Browser) -> None:
    # A newer run, and another process, which the page's commands must not describe.
    profctl("record", "-o", "stutter game.profd", "--", "sh", "-c", "stutter && named other")
    profctl("record", "-o", "stutter game.profd", "--", "named", "newer")
    profctl("report", "--db=stutter game.profd", "--process=stutter", "--since=-1h", "-o",
            "stutter.html")
    browser.open("stutter.html")
    for header in browser.each("section header:has(code)", """[it.lastChild.textContent,
            [...[it.nextElementSibling, ...it.parentNode.querySelectorAll('.answer')].find(next =>
                next.matches('.answer') && it.compareDocumentPosition(next) & 4)
            .querySelectorAll('tbody tr')].map(row => row.textContent)]"""):
        command, rows = header[0], [letters(row)[:60] for row in header[1]]
        if " plots " not in command:  # A terminal adds a sparkline.
            same((command, [row[:60] for row in terminal_rows(command)][:len(rows)]),
                 (command, rows))
    for command in browser.each("code"):
        if command.startswith("profctl "):
            assert "--db 'stutter game.profd'" in command and "--run 1" in command, command
            profctl(*shlex.split(command)[1:])
    [worst] = rows_of("frames", "--db=stutter game.profd", "--process=stutter")
    assert f"--frame {worst['worst_number']}" in browser.each("#frames header code")[-1]
    assert browser.each("#frames > h3")[0].startswith(f"frame {worst['worst_number']}: ")
    assert "load_level" in browser.each("#frames .answer")[-1]

    heights = browser.each("#frames .chart .bar", "Number(it.getAttribute('height'))")
    bar = f"#frames .chart :nth-child({heights.index(max(heights)) + 1} of .bar)"
    longest = browser.each("#frames figcaption span")[0].removeprefix("worst ")
    for across in (0.15, 0.85):
        browser.point(bar, across=across)
        assert tip(browser)[0].endswith(longest), (across, tip(browser), longest)

    press(browser, "Home " + "ArrowRight " * heights.index(max(heights)), "#frames .chart")
    assert tip(browser)[0].endswith(longest), tip(browser)
    press(browser, "Shift+End")
    command = browser.each("#frames .trend code")[0]
    assert "--process stutter" in command, command
    profctl(*shlex.split(command)[1:])
    browser.open("part.html")
    same(browser.each("#frames figcaption span"), [f"worst {longest}"])


def follow_one_name(browser: Browser) -> None:
    browser.open("stutter.html")
    totals = {row["name"]: row["total_ns"]
              for row in rows_of("query", "--db=stutter game.profd", "--process=stutter")}
    fills = set(browser.each(".flame rect", "getComputedStyle(it).fill"))
    browser.click("#zones td", "call")
    same((zones(browser), browser.each(".flame .found")), (["call"], ["call"]))
    assert browser.each(".flame .found rect", "getComputedStyle(it).fill")[0] not in fills
    browser.click("#zones td", "call")
    same(len(zones(browser)), len(totals))
    press(browser, "Home " + "ArrowDown " * list(totals).index(LONG_NAME) + "Enter", "#zones table")
    same(len(zones(browser)), 1)
    same(matched(browser),
         f"{100 * totals[LONG_NAME] / sum(totals.values()):.1f}% of the time matches")

    search(browser, "DAMAGED")
    same(browser.each("#messages td mark"), ["damaged"])
    same(browser.each("nav [role=status]"), ["1 matching row"])
    same(len(browser.each("tbody tr")), 1)
    assert "No row matches." in browser.each("#zones .note:not([hidden])")
    search(browser, "absent")
    same((browser.each("nav [role=status]"), matched(browser)),
         (["Nothing matches"], "No box matches"))


def read_a_source_line(browser: Browser) -> None:
    browser.open("stutter.html")
    same(browser.each("#zones tbody td:last-child span", """{
        const line = document.createRange(), text = it.firstChild;
        line.setStart(text, text.length - '.c:123456'.length);
        line.setEnd(text, text.length);
        const {left, right} = line.getBoundingClientRect(), rows = it.closest('.rows');
        const cell = it.parentNode.getBoundingClientRect();
        return left > cell.left && right <= cell.right && rows.scrollWidth <= rows.clientWidth &&
            line.toString(); }""")[0], ".c:123456")


def see_zones_and_samples(browser: Browser) -> None:
    profctl("report", "--db=run.profd", "-o", "both.html")
    browser.open("both.html")
    assert {"physics", "draw"} <= set(browser.each("#flame-graph .flame text"))
    browser.point("#sampled-stacks .flame g > svg", "solve")
    assert tip(browser)[2].endswith(" samples"), tip(browser)
    assert "--samples" not in browser.value("document.body.innerText")
    for command in (["report"], ["export", "--format=svg"]):
        page = profctl(*command, "--db=run.profd", "--samples", "-o", "-")
        assert b"<title>solve" in page and b"<title>physics" not in page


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
    same(browser.each(".histogram b"), zones(browser)[:8])
    for selector in ("#frames b", "#memory b", "#frames td", "#plots td", "#locks td", "#memory td",
                     "#messages td"):
        same((selector, names - set(browser.each(selector))), (selector, set()))
    assert not browser.value("/NaN|Infinity/.test(document.querySelector('main').innerHTML)")
    profctl("export", "--format=svg", "--db=<b>.profd", "--by=thread", "-o", "hostile.svg")
    browser.open("hostile.svg")
    same(len(browser.each("script")), 1)
    for name in names:
        browser.reply_to_prompt = f'"{name}"'
        press(browser, "Enter", "tspan:last-child")
        assert browser.each("tspan")[-1].endswith("of the time matches"), name
    browser.reply_to_prompt = ""
    profctl("report", "--db=<b>.profd", "--process=<img src=x>*", "-o", "no.html")
    browser.open("no.html")
    assert "--process '<img src=x>*'" in browser.each("body > header code")[0]
    profctl("report", "--db=<b>.profd", "--zone=[etuz][xine][tnir][ryto]*", "-o", "numbers.html")
    browser.open("numbers.html")
    same(set(browser.each("#plots b")), {"extremes", "tiny", "unit", "zero"})
    assert set(browser.each("*", "it.localName")) <= ELEMENTS
    assert not browser.value("/NaN|Infinity/.test(document.querySelector('main').innerHTML)")


VISITS = (zoom_sort_and_search, use_the_keys_alone, compare_with_a_base, read_the_charts,
          tab_through_the_graphs, find_the_slow_frame, follow_one_name, read_a_source_line,
          read_hostile_names)

with Browser() as shared:
    for visit in [see_zones_and_samples] if sys.argv[1:] == ["samples"] else VISITS:
        visit(shared)
