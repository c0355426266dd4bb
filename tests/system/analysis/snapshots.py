"""snapshots.py SEED...: every reader gives the same with tracker snapshots as without them."""
import json
import random
import shutil
import sqlite3
import sys
from contextlib import closing
from typing import Any

from intervals import assert_same, profctl, run

QUESTIONS = [["frames"], ["frames", "--by", "frame"], ["locks"], ["locks", "--by", "holder"],
             ["locks", "--by", "thread"], ["memory"], ["memory", "--by", "path"], ["flows"],
             ["flows", "--by", "flow"], ["fibers"], ["fibers", "--by", "fiber"], ["mistakes"],
             ["postmortem"], ["sql", "SELECT * FROM spans"]]
# A name may have several sites, and a row has the line of whichever the scan met first.
OF_ANY_SITE = "line", "place"


def answer(store: str, *arguments: str) -> list[str]:
    whole = json.loads(profctl(*arguments, "--db", store, "--format", "json"))
    return [str(whole["exact"])] + [
        json.dumps({key: value for key, value in row.items() if key not in OF_ANY_SITE})
        for row in whole["rows"]]


def timeline(store: str, *flags: str) -> list[Any]:
    events = json.loads(profctl("export", "--format=chrome", "--db", store, *flags))["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e.get("name") == "thread_name"}
    return [(names.get(e["tid"]), e["ph"], e["ts"], str(e.get("args"))) for e in events
            if e["ph"] != "M"]


def check(seed: int, with_them: str, without: str) -> None:
    run("random-store", with_them, str(seed))
    shutil.copy(with_them, without)
    with closing(sqlite3.connect(without)) as database, database:
        times = [time - 10**9 for time, in database.execute("SELECT time_ns FROM tracker_snapshot")]
        database.execute("DELETE FROM tracker_snapshot")
    assert len(times) >= 20, times
    dice = random.Random(seed)

    def some_range() -> list[str]:
        since = dice.choice(times) + dice.choice([1, 1, 20_000])
        return ["--since", f"{since}ns", "--until", f"{since + dice.randrange(400_000)}ns"]

    def compare(*question: str) -> None:
        assert_same(f"seed {seed}: {question}", answer(with_them, *question),
                    answer(without, *question))

    for flags in some_range(), some_range() + ["--thread", "2"], some_range() + ["--zone", "c"]:
        for question in QUESTIONS:
            if question[0] != "sql" or "--zone" not in flags:
                compare(*question, *flags)
        assert_same(f"seed {seed}: the export {flags}", timeline(with_them, *flags),
                    timeline(without, *flags))
    # These two have the most state.
    for _ in range(12):
        compare("locks", *some_range())
        compare("flows", *some_range())


for word in sys.argv[1:]:
    check(int(word), f"{word}.db", f"{word}-plain.db")
