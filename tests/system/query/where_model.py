"""where_model.py SEED...: holds --where and --by to a naive model of SQL's unfiltered rows."""
import json
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, Callable

Test = Callable[[dict[str, Any]], bool]
CART: Test = lambda own: own.get("route") == "/cart"
FILTERS: list[dict[str, Test]] = [
    {"route=/cart": CART},
    {'route="/a, b"': lambda own: own.get("route") == "/a, b"},
    {"route=/cart": CART, "rows>=100.1": lambda own: own.get("rows", 0) >= 100.1},
    {"route=/h*\nroute=70": lambda own: own.get("route") in ("/home", "70")},
    {"cached != true": lambda own: own.get("cached") is False,
     "rows<70": lambda own: own.get("rows", 70) < 70},
    {"text=SELECT*": lambda own: own.get("text", "").startswith("SELECT")},
]


@dataclass(eq=False)
class Call:
    name: str
    tid: int
    start: int
    end: int
    self_ns: int
    own: dict[str, Any]
    is_span: bool
    around: list["Call"] = field(default_factory=list)  # innermost first

    def meets(self, tests: dict[str, Test]) -> bool:
        return all(any(test(call.own) for call in [self, *self.around]) for test in tests.values())

    def time_within(self, since: int, until: int) -> int:
        return min(self.end, until) - max(self.start, since)


def profctl(*words: str) -> str:
    return subprocess.check_output(["profctl", *words], text=True, timeout=100)


def rows(*words: str) -> list[dict[str, Any]]:
    return json.loads(profctl(*words, "--format", "json"))["rows"]


def read_calls(store: list[str]) -> list[Call]:
    columns = "name, tid, start_ns, duration_ns, text, attributes"
    calls = [Call(row["name"], row["tid"], row["start_ns"], row["start_ns"] + row["duration_ns"],
                  row["self_ns"], json.loads(row["attributes"] or "{}")
                  | ({"text": row["text"]} if row["text"] else {}), bool(row["span"]))
             for row in rows("sql", *store, f"SELECT {columns}, self_ns, 0 AS span FROM zones"
                             f" UNION ALL SELECT {columns}, duration_ns, 1 FROM spans")]
    for call in calls:
        call.around = [] if call.is_span else enclosing(calls, call.tid, call.start, call.end, call)
    return calls


def enclosing(calls: list[Call], tid: int, start: int, end: int, but: Any = None) -> list[Call]:
    return sorted((call for call in calls if call.tid == tid and call.start <= start
                   and end <= call.end and call is not but and call.own.get("has_inside", 1)),
                  key=lambda call: call.end - call.start)


def sums(calls: list[Call], key: Callable[[Call], Any]) -> dict[Any, tuple[int, ...]]:
    """Count, total, self and longest. A total leaves out the calls inside one of the same row."""
    groups = defaultdict(list)
    for call in calls:
        groups[key(call)].append(call)
    return {name: (len(group),
                   sum(call.end - call.start for call in group
                       if set(call.around).isdisjoint(group)),
                   sum(call.self_ns for call in group),
                   max(call.end - call.start for call in group))
            for name, group in groups.items()}


def figures(row: dict[str, Any]) -> tuple[int, ...]:
    return row["count"], row["total_ns"], row["self_ns"], row["max_ns"]


def same(what: object, given: object, expected: object) -> None:
    assert expected, f"{what}: the model expects nothing"
    assert given == expected, f"{what}:\n{given}\nis not\n{expected}"


def check_filter(store: list[str], calls: list[Call], tests: dict[str, Test]) -> None:
    flags = store + [word for lines in tests for line in lines.split("\n")
                     for word in ("--where", line)]
    picked = [call for call in calls if call.meets(tests)]
    zones = [call for call in picked if not call.is_span]
    starts = Counter((call.name, call.start) for call in picked)
    same(flags, {row["name"]: figures(row) for row in rows("query", *flags)},
         sums(picked, lambda call: call.name))
    for question in (["calls"], ["sql", "SELECT name, start_ns FROM zones"
                                 " UNION ALL SELECT name, start_ns FROM spans"]):
        same(question + flags,
             Counter((row["name"], row["start_ns"]) for row in rows(*question, *flags)), starts)
    paths: Counter[str] = Counter()
    for call in picked:
        outer = [each.name for each in reversed(call.around) if each in zones]
        paths[" ".join([*outer, call.name])] += 1
    path: list[str] = []
    given = {}
    for row in rows("tree", *flags):
        path[row["depth"]:] = [row["name"]]
        given[" ".join(path)] = row["count"]
    same(["tree", *flags], given, paths)
    streamed = map(json.loads, profctl("tail", *flags, "--format", "json").splitlines())
    messages = [row for row in rows("sql", *store, "SELECT tid, time_ns FROM messages")
                if Call("", 0, 0, 0, 0, {}, False,
                        enclosing(calls, row["tid"], row["time_ns"], row["time_ns"])).meets(tests)]
    spans = len(picked) - len(zones)
    same(["tail", *flags], Counter(event["kind"] for event in streamed),
         +Counter(zone=len(zones), span=2 * spans, message=len(messages)))
    profctl("export", *flags, "--format", "chrome", "-o", "picked.json")
    with open("picked.json", encoding="utf-8") as file:
        same(["export", *flags], Counter(event["name"] for event in json.load(file)["traceEvents"]
                                         if event["ph"] in "XBb"),
             Counter(call.name for call in picked))

    since, until = (sorted(zones, key=lambda call: call.start)[len(zones) * part // 4].start + 1
                    for part in (1, 3))
    in_range = [call for call in zones if call.end >= since and call.start <= until]
    clipped: Counter[str] = Counter()
    for call in in_range:
        if not any(outer.name == call.name and outer in zones for outer in call.around):
            clipped[call.name] += call.time_within(since, until)
    counts = Counter(call.name for call in in_range)
    same(["range", *flags],
         {row["name"]: (row["count"], row["total_ns"]) for row in
          rows("query", *flags, "--since", f"{since}ns", "--until", f"{until}ns")
          if row["name"] != "request"}, {name: (counts[name], clipped[name]) for name in counts})


def check_grouping(store: list[str], calls: list[Call], by: str) -> None:
    key = by.removeprefix("attr:")
    for flags, tests in (([], {}), (["--where", "route=/cart"], {"": CART})):
        same([by, *flags], {(row["name"], row["value"]): figures(row)
                            for row in rows("query", *store, "--by", by, *flags)},
             sums([call for call in calls if key in call.own and call.meets(tests)],
                  lambda call: (call.name, call.own[key])))


def check_inheritance(store: list[str], calls: list[Call]) -> None:
    """Only spans have `has_inside`. Any call may have `route`, and the innermost wins."""
    same("inherited", {row["value"]: figures(row) for row in
                       rows("query", *store, "--zone", "db", "--by", "attr:has_inside")},
         sums([call for call in calls if call.name == "db"
               and any(outer.is_span for outer in call.around)], lambda call: 1))
    expected: Counter[str] = Counter()
    for call in calls:
        routes = [each.own["route"] for each in [call, *call.around] if "route" in each.own]
        if routes:
            expected[f"route={routes[0]}"] += call.self_ns
    given: Counter[str] = Counter()
    for row in rows("tree", *store, "--by", "attr:route"):
        if row["depth"] == 0:
            root = row["name"]
        given[root] += row["self_ns"]
    same("tree --by", given, expected)


for seed in sys.argv[1:]:
    profctl("record", "-o", f"{seed}.profd", "--", "requests", "random", seed)
    of_seed = ["--db", f"{seed}.profd"]
    every_call = read_calls(of_seed)
    for each_filter in FILTERS:
        check_filter(of_seed, every_call, each_filter)
    for grouping in ("attr:route", "attr:rows", "attr:cached", "text"):
        check_grouping(of_seed, every_call, grouping)
    check_inheritance(of_seed, every_call)
