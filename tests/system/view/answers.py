"""/api/ask gives the rows, fields and notes of `profctl --format json`."""
import json
import re
from typing import Any
from urllib.parse import urlencode

from view_server import ViewServer, profctl

STYLE_FOR_PEOPLE = 16
SQL = "SELECT name, duration_ns / 3.0 AS \"a & b\" FROM zones WHERE name != '+%'"
OPTIONS: dict[str, dict[str, Any]] = {"sql": {"sql": SQL}, "explain": {"zone": "step"},
                                      "call": {"zone": "step"}}


def as_profctl_has_it(table: Any) -> Any:
    rows = [{column["key"]: cell for column, cell in zip(table["columns"], row, strict=True)
             if not column["style"] & STYLE_FOR_PEOPLE} for row in table["rows"]]
    codes = [{"code": note["code"], "severity": "inexact" if note["inexact"] else "info",
              "values": note["values"], "command": note["command"]} for note in table["notes"]]
    return table["fields"] | {"rows": rows, "notes": [note["text"] for note in table["notes"]],
                              "note_codes": codes}


def printed(*words: str, **options: Any) -> Any:
    flags = [f"--{name}={value}" for name, value in options.items()]
    return json.loads(profctl(*words, "--db", "run.profd", "--format", "json", *flags))


for program in ("every-kind", "ten-rounds"):
    profctl("record", "-o", "run.profd", "--", program)
questions = re.findall(r"^  (\w+) ", profctl("--help").decode().split("Questions")[1]
                       .split("Examples")[0], re.MULTILINE)
assert len(questions) > 15
with ViewServer("--db", "run.profd") as server:
    for question in questions:
        options = OPTIONS.get(question, {}) | {"run": 1}
        table = server.get("ask", question=question, **options)
        assert as_profctl_has_it(table) == printed(question, **options), question
    assert as_profctl_has_it(server.get("ask", question="query")) == printed("query")
    table = server.get("ask", question="diff", base=1, new=2)
    assert as_profctl_has_it(table) == printed("diff", "1", "2")
    posted = server.send("/api/ask?question=sql", method="POST", body=urlencode({"sql": SQL}))
    assert as_profctl_has_it(json.load(posted.getresponse())) == printed("sql", SQL)

    for runs, wanted in (({}, [2]), ({"run": 1}, [1]), ({"run": "2,1,7"}, [1, 2])):
        timeline = server.get("timeline", **runs)
        assert [run["run"] for run in timeline["runs"]] == wanted
        assert {process["run"] for process in timeline["processes"]} == set(wanted)
        assert timeline["runs"][0]["start_ns"] == 0 and not timeline["live"]
        assert timeline["end_ns"] == timeline["runs"][-1]["end_ns"]
        assert timeline["layout"] == server.get("changes", **runs)["layout"]
with ViewServer("--db", "run.profd", "--run", "1") as server:
    assert [run["run"] for run in server.get("timeline")["runs"]] == [1]
