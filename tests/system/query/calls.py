"""Holds `calls` and `call` to a plain reading of the SQL views: calls.py STORE SEED."""
import fnmatch
import json
import random
import subprocess
import sys

STORE = sys.argv[1]
random.seed(sys.argv[2])


def ask(*arguments, **options):
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    command = ["profctl", *arguments, *flags, "--db", STORE, "--format", "json"]
    return json.loads(subprocess.check_output(command, timeout=60))


KEYS = "name, line, process_key, thread_key, start_ns, duration_ns, state"
CALLS = ask("sql", f"""
    SELECT {KEYS}, start_ns + duration_ns + paused_ns AS end_ns, self_ns, depth FROM zones
    UNION ALL SELECT {KEYS}, start_ns + duration_ns, duration_ns, NULL FROM spans
    WHERE state = 'closed'""")["rows"]
ZONES = [call for call in CALLS if call["depth"] is not None]
RANKS = {"longest": lambda call: -call["duration_ns"], "shortest": lambda call: call["duration_ns"],
         "earliest": lambda call: call["start_ns"], "latest": lambda call: -call["start_ns"]}
# An option: the key of some call that gives its value, and what it asks of each call.
OPTIONS = {
    "zone": ("name", lambda call, name: call["name"] == name),
    "search": ("name", lambda call, text: text in call["name"] or
               fnmatch.fnmatchcase(call["name"], text)),
    "over": ("duration_ns", lambda call, ns: call["duration_ns"] >= ns),
    "under": ("duration_ns", lambda call, ns: call["duration_ns"] < ns),
    "since": ("end_ns", lambda call, ns: call["end_ns"] >= ns),
    "at": ("start_ns", lambda call, ns: call["start_ns"] <= ns <= call["end_ns"]),
    "starts_after": ("start_ns", lambda call, ns: call["start_ns"] >= ns),
    "starts_before": ("start_ns", lambda call, ns: call["start_ns"] <= ns),
    "at_depth": ("depth", lambda call, depth: call["depth"] == depth),
    "thread_key": ("thread_key", lambda call, key: call["thread_key"] == key),
}


def check_list():
    values = {option: random.choice(ZONES)[OPTIONS[option][0]]
              for option in random.sample(sorted(OPTIONS), random.randrange(4))}
    order, top = random.choice(sorted(RANKS)), random.choice([1, 3, 10000])
    wanted = [call for call in CALLS
              if all(OPTIONS[option][1](call, value) for option, value in values.items())]
    flags = {option: f"{value}ns" if OPTIONS[option][0].endswith("_ns") else value
             for option, value in values.items()}
    found = [{key: row[key] for key in CALLS[0]}
             for row in ask("calls", sort=order, top=top, **flags)["rows"]]
    assert list(map(RANKS[order], found)) == sorted(map(RANKS[order], wanted))[:top], (order, flags)
    for call in found:
        wanted.remove(call)


def holds(outer, inner):
    return (all(outer[key] == inner[key] for key in ("process_key", "thread_key")) and
            outer["start_ns"] <= inner["start_ns"] and inner["end_ns"] <= outer["end_ns"])


def check_one(zone):
    start = f"{zone['start_ns']}ns"
    answer = ask("call", starts_after=start, starts_before=start, at_depth=zone["depth"],
                 process_key=zone["process_key"], thread_key=zone["thread_key"])
    assert {key: answer[key] for key in zone} == zone, answer
    namesakes = [call["duration_ns"] for call in CALLS
                 if call["name"] == zone["name"] and call["state"] == "closed"]
    assert (answer["count"], answer["max_ns"]) == (len(namesakes), max(namesakes, default=None))

    parents = sorted((other["depth"], other["name"], other["duration_ns"]) for other in ZONES
                     if other["depth"] < zone["depth"] and holds(other, zone))
    assert parents == [(row["depth"], row["name"], row["total_ns"]) for row in answer["rows"]
                       if row["role"] == "parent"], answer
    children = {}
    for other in ZONES:
        if other["depth"] == zone["depth"] + 1 and holds(zone, other):
            count, total = children.get(other["line"], (0, 0))
            children[other["line"]] = (count + 1, total + other["duration_ns"])
    assert children == {row["line"]: (row["count"], row["total_ns"]) for row in answer["rows"]
                        if row["role"] == "child"}, (children, answer)


for _ in range(60):
    check_list()
LASTING = [zone for zone in ZONES if zone["duration_ns"]]
for chosen in random.sample(LASTING, min(len(LASTING), 25)) + [
        zone for zone in LASTING if zone["state"] == "open"]:
    check_one(chosen)
