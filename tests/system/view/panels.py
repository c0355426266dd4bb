"""The panels show what profctl prints, and their rows lead to the timeline."""
import json
import re
import subprocess
import time
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from view_server import ViewServer, profctl, start_daemon, stop, wait_until
from viewer_page import ViewerPage

MARKUP = "<img src=x onerror=alert(1)>"
ODD_ZONE = f"{MARKUP} [a]*"
SLOW_FRAME = "12"
OPEN = ".panel.is-open"
ENDLESS_SQL = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n"
# Keeps each request's address and abort signal.
WATCH_REQUESTS = """{
    const original = fetch;
    window.requests = [];
    window.fetch = (url, options) => (requests.push([url, options.signal]), original(url, options));
}"""


def answer(*words: str) -> Any:
    return json.loads(profctl(*words, "--format", "json"))


class Panels(ViewerPage):
    def rest(self) -> None:
        wait_until(lambda: self.each(OPEN) and not self.each(f"{OPEN} [aria-busy=true]"))

    def open_tab(self, label: str) -> None:
        self.click("[role=tab]", label)
        self.rest()

    def tab_to(self, selector: str) -> None:
        wait_until(lambda: self.press("Tab") or self.each(f"{OPEN} {selector}:focus"))

    def choose(self, name: str, value: str) -> None:
        self.each(f"{OPEN} [name={name}]", f"(it.value = {json.dumps(value)},"
                  " it.dispatchEvent(new Event(it.options ? 'change' : 'input')))")
        wait_until(lambda: self.state(f"panel.{name}") == value)
        self.rest()

    def rows(self, label: str) -> list[list[str]]:
        return self.each(f'{OPEN} [aria-label="{label}"] tbody tr',
                         "[...it.cells].map(cell => cell.textContent.trim())")

    def activate(self, label: str, cell: str = "") -> None:
        self.click(f'{OPEN} [aria-label="{label}"] td', cell)
        self.rest()

    def facts(self) -> dict[str, str]:
        return dict(self.each(f"{OPEN} dt", "[it.textContent, it.nextSibling.innerText]"))

    def says(self, text: str) -> None:
        wait_until(lambda: text in self.each(OPEN, "it.innerText")[0])

    def questions(self) -> list[str]:
        """What the panels have asked since the last call."""
        urls = map(urlsplit, self.value("requests.splice(0).map(([url]) => url)"))
        return [dict(parse_qsl(url.query)).get("question", url.path) for url in urls
                if url.path in ("/api/ask", "/api/flame", "/api/histogram")]

    def expect_table(self, label: str, *words: str) -> list[Any]:
        """Each row's cells are in profctl's line for it, in order. Returns profctl's rows."""
        self.rest()
        shown, rows = self.rows(label), answer(*words)["rows"]
        lines = profctl(*words).decode().splitlines()[2:]
        assert 0 < len(shown) == len(rows), (words, shown, rows)
        for cells, line in zip(shown, lines):
            pattern = r"(\s|\s.*\s)".join(re.escape(cell) for cell in cells if cell)
            assert re.search(rf"(^|\s){pattern}(\s|$)", line), (words, cells, line)
        return rows

    def expect_selected(self, kind: str, row: Any) -> None:
        self.wait_for_selection(kind, row["start_ns"], row["start_ns"] + row["duration_ns"])
        self.rest()


def at_first_it_reads_only_summaries(page: Panels) -> None:
    page.expect_table("Ranking", "query")
    assert set(page.questions()) == {"query", "/api/histogram"}


def a_bar_of_the_histogram_leads_to_its_calls_by_keys_alone(page: Panels) -> None:
    place = [row["name"] for row in answer("query")["rows"]].index(ODD_ZONE)
    page.press("p")
    page.tab_to("[aria-label=Ranking]")
    page.press(*["ArrowDown"] * (place + 1), "Enter")
    page.expect_table("Calls", "calls", "--zone", ODD_ZONE, "--top", "10")
    page.tab_to(".chart")
    page.press("Home")
    count = int(page.each(".tip div")[1].split()[0])
    page.press("Enter")
    least, most = map(int, wait_until(lambda: page.state("panel.bar")).split("_"))
    calls = page.expect_table("Calls", "calls", "--zone", ODD_ZONE, "--over", f"{least}ns",
                              "--under", f"{most + 1}ns", "--sort", "earliest", "--top", "0")
    assert len(calls) == count
    page.tab_to("[aria-label=Calls]")
    page.press("ArrowDown", "Enter")
    page.expect_selected("zones", calls[0])


def a_frame_is_explained_and_its_rows_lead_to_the_zones(page: Panels) -> None:
    page.open_tab("Frames")
    page.expect_table("Frame rates", "frames")
    page.expect_table("The worst frames", "frames", "--by", "frame", "--top", "0")
    page.activate("The worst frames", SLOW_FRAME)
    words = "explain", "--frame", SLOW_FRAME, "--top", "100"
    rows = page.expect_table("Explanation", *words)
    assert page.each(f"{OPEN} h2") == profctl(*words).decode().splitlines()[:1]
    place = next(at for at, row in enumerate(rows) if row["name"] == "find_path")
    page.click(f"{OPEN} tbody tr:nth-child({place + 1}) td")
    page.expect_selected("zones", rows[place])


def a_zone_has_its_figures_relatives_and_source(page: Panels) -> None:
    page.activate("Parents and children", "update")
    page.says("level ")
    wait_until(lambda: page.state("selection").endswith("*update"))
    start = page.state("selection").split("*")[1]
    words = "call", "--zone", "update", "--at", f"{start}ns"
    page.expect_table("Parents and children", *words)
    facts, call = page.facts(), answer(*words)
    assert f"update: {facts['Lasted']} on main;" in profctl(*words).decode()
    assert (facts["Value"], facts["Text"]) == (SLOW_FRAME, f"level {MARKUP}")
    assert (facts["id"], facts[MARKUP]) == (str(2**63 - 1), 'a, "b"}')
    assert re.match(r"update small_game.c:\d+\n", facts["Stack"]), facts
    page.says(f"of {call['count']} calls")
    assert page.each(f"{OPEN} .source [aria-current]") == [
        f'{call["line"]}    PROFD_ZONE_AS(zone, "update");']
    page.click("button", "Next call")
    wait_until(lambda: page.facts()["Value"] == str(int(SLOW_FRAME) + 1))
    page.activate("Parents and children", f"   {ODD_ZONE}")
    wait_until(lambda: page.each(f"{OPEN} h2 b") == [ODD_ZONE])


def a_span_on_the_timeline_has_its_figures(page: Panels) -> None:
    span = answer("calls", "--zone", "request", "--top", "1")["rows"][0]
    page.press("Escape")
    page.do("0")
    page.click_at(page.x_of(span["start_ns"] + span["duration_ns"] / 2),
                  page.heights("spans").start + 9)
    page.says("The longest of 30 calls")
    assert f"request: {page.facts()['Lasted']} " in profctl("call", "--zone", "request").decode()


def a_miss_is_explained(page: Panels) -> None:
    page.open_tab("Misses")
    miss = page.expect_table("Deadline misses", "misses", "--run", "2")[0]
    page.activate("Deadline misses")
    page.expect_selected("gaps", miss)
    page.expect_table("Explanation", "explain", "--miss", str(miss["miss"]), "--top", "100")


def tables_lead_to_their_moments(page: Panels) -> None:
    page.open_tab("Messages")
    page.expect_table("Messages", "messages", "--top", "0")
    page.choose("severity", "error")
    error, = page.expect_table("Messages", "messages", "--severity", "error")
    page.activate("Messages")
    page.wait_for_selection("events", error["time_ns"], error["time_ns"])
    page.open_tab("Selection")
    assert page.facts()["Text"] == f"cannot read {MARKUP}"
    assert page.facts()["Stack"].startswith("load small_game.c")
    assert [row[0] for row in page.rows("Zones that were open")] == ["rebuild_map"]

    page.open_tab("Locks")
    lock, = page.expect_table("Locks", "locks")
    page.activate("Locks")
    page.expect_selected(
        "locks", {"start_ns": lock["wait_max_time_ns"], "duration_ns": lock["wait_max_ns"]})
    page.open_tab("Selection")
    assert [row[2] for row in page.rows("Details")] == ["<b>loader</b>"]
    assert "load small_game.c" in page.facts()["Holder"] and "update " in page.facts()["Stack"]

    page.open_tab("Memory")
    pool, = page.expect_table("Memory", "memory")
    page.activate("Memory")
    page.wait_for_selection("memory", pool["peak_time_ns"], pool["peak_time_ns"])
    page.open_tab("Postmortem")
    page.expect_table("Postmortem", "postmortem")
    page.open_tab("Call tree")
    page.expect_table("Call tree", "tree")
    page.click("button", "Callers")
    page.choose("roots", "find")
    page.expect_table("Call tree", "tree", "--callers", "--search", "find")


def locks_and_memory_have_their_call_stacks(page: Panels) -> None:
    for label, question in (("Locks", "locks"), ("Memory", "memory")):
        page.open_tab(label)
        page.choose(question, "stack")
        rows = page.expect_table(label, question, "--by", "stack")
        page.click(f"{OPEN} tbody tr:last-child td")
        assert page.each(f"{OPEN} .call-stack li", "it.title") == rows[-1]["frames"].split("\n")
    page.open_tab("Flame graph")
    page.choose("flame", "live")
    page.point(f"{OPEN} .flame svg")
    assert page.each(".tip div")[2].startswith("total 29.3 KiB"), "30 blocks of 1,000 bytes"
    page.choose("flame", "")


def a_period_of_the_chart_over_time_selects_its_range(page: Panels) -> None:
    page.open_tab("Over time")
    page.activate("Zones", "draw")
    every = page.each(f"{OPEN} [name=every] option", "it.value")[-1]
    page.choose("every", every)
    rows = answer("query", "--zone", "draw", "--every", f"{every}ns")["rows"]
    assert len(page.each(f"{OPEN} .chart .tail")) == len(rows) > 1
    page.each(f"{OPEN} .chart", "it.focus()")
    page.press("Home")
    assert int(page.each(".tip div")[1].split()[0]) == rows[0]["count"]
    page.press("Enter")
    start, end = rows[0]["start_ns"], rows[0]["start_ns"] + rows[0]["duration_ns"]
    wait_until(lambda: page.state("panel.range") == f"{start}_{end}")
    page.click(f"{OPEN} .scope button")


def a_range_narrows_the_figures_and_the_flame_graph_turns_over(page: Panels) -> None:
    page.open_tab("Ranking")
    page.do("0")
    draws = answer("calls", "--zone", "draw", "--sort", "earliest", "--top", "0")["rows"]
    page.drag_at(page.x_of(draws[5]["start_ns"]), page.x_of(draws[20]["start_ns"]), 8)
    start, end = wait_until(lambda: page.state("panel.range")).split("_")
    scope = "--since", f"{start}ns", "--until", f"{end}ns"
    rows = page.expect_table("Ranking", "query", *scope)
    assert rows != answer("query")["rows"]
    shown = dict(zip((row["name"] for row in rows), page.rows("Ranking")))
    page.open_tab("Flame graph")
    for key, column, turn in (("ArrowDown", 2, "Bottom up"), ("ArrowUp", 3, "Top down")):
        # The first box after the root: its total time, or from the bottom its self time.
        page.each(f"{OPEN} .flame", "it.focus()")
        page.press(key)
        name, *figures = page.each(".tip div")
        assert figures[1].split(",")[0].endswith(f" {shown[name][column]}"), (name, figures, shown)
        page.click("button", turn)
    page.click(f"{OPEN} .scope button")


def sql_fails_in_words_and_is_cancelled_when_left(page: Panels) -> None:
    def run(sql: str) -> None:
        page.each("textarea", "(it.focus(), it.select())")
        page.type(sql)
        page.press("Control+Enter")

    page.open_tab("SQL")
    page.may_fail_requests = True
    run("SELECT colour FROM zones")
    page.says("no such column: colour")
    run(ENDLESS_SQL)
    is_cancelled = "requests.findLast(([url]) => url.includes('RECURSIVE'))?.[1].aborted"
    wait_until(lambda: page.value(is_cancelled) is False)
    page.open_tab("Runs")
    assert page.value(is_cancelled)
    page.click("[role=tab]", "SQL")
    sql = "SELECT * FROM zones WHERE name = 'rebuild_map'"
    run(sql)
    page.rest()
    page.activate("Result")
    page.expect_selected("zones", answer("sql", sql)["rows"][0])


def runs_are_compared_and_opened(page: Panels) -> None:
    page.open_tab("Compare")
    page.expect_table("Comparison", "diff", "1", "2")
    page.open_tab("Runs")
    assert [row[0] for row in page.rows("Runs")] == ["2", "1"]
    page.click(f"{OPEN} tbody tr:last-child td")
    wait_until(lambda: "run 1 " in page.each(".toolbar .facts")[0])
    page.open_tab("Ranking")
    page.expect_table("Ranking", "query", "--run", "1")


def a_running_program_refreshes_in_place_and_seldom(page: Panels) -> None:
    def draws() -> int:
        return next((int(row[1].replace(",", "")) for row in page.rows("Ranking")
                     if row[0] == "draw"), 0)

    game = subprocess.Popen(["small-game", "0"])
    page.press("l")
    wait_until(lambda: "run 3 " in page.each(".toolbar .facts")[0])
    page.rest()
    before, began = wait_until(draws), time.monotonic()
    page.questions()
    page.each(f"{OPEN} .loader", "new MutationObserver(() => window.flickered ||="
              " it.ariaBusy == 'true').observe(it, {attributes: true})")
    wait_until(lambda: draws() > before)
    assert page.questions().count("query") <= time.monotonic() - began + 1
    assert not page.value("window.flickered")
    Path("stop").touch()
    game.wait()
    wait_until(lambda: answer("runs")["rows"][-1]["state"] != "running")
    wait_until(lambda: draws() == answer("query", "--zone", "draw")["rows"][0]["count"])


# The sites name their files from the build folder.
Path("tests").symlink_to(Path(__file__).parent.parent.parent)
daemon = start_daemon()
profctl("watch", "--zone", "rebuild_map", "--over", "30ms")
for frames in ("20", "30"):
    profctl("record", "--", "small-game", frames)
wait_until(lambda: len(answer("misses", "--all")["rows"]) == 2)
with Panels() as opened, ViewServer() as server:
    opened.call("Page.addScriptToEvaluateOnNewDocument", source=WATCH_REQUESTS)
    opened.show(server.address)
    opened.says("The whole run")
    for step in [at_first_it_reads_only_summaries,
                 a_bar_of_the_histogram_leads_to_its_calls_by_keys_alone,
                 a_frame_is_explained_and_its_rows_lead_to_the_zones,
                 a_zone_has_its_figures_relatives_and_source,
                 a_span_on_the_timeline_has_its_figures,
                 a_miss_is_explained,
                 tables_lead_to_their_moments,
                 locks_and_memory_have_their_call_stacks,
                 a_period_of_the_chart_over_time_selects_its_range,
                 a_range_narrows_the_figures_and_the_flame_graph_turns_over,
                 sql_fails_in_words_and_is_cancelled_when_left,
                 runs_are_compared_and_opened,
                 a_running_program_refreshes_in_place_and_seldom]:
        step(opened)
stop(daemon)
