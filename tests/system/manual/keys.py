"""Holds the keys of answers against the manual, both ways."""
import json
import re
import subprocess

# Those whose keys no other suite checks.
ANSWERS = ["status", "doctor", "watch", "misses", "runs", "processes", "query", "tree", "explain",
           "top", "disable physics", "import trace.json -o new.profd"]
# Words of other projects, and those that the code puts together from parts.
NOT_IN_CODE = re.compile(r"(?!PROFD)[A-Z_]+|mtx_t|\w+_proxy|(base|new|unfinished)_\w+")


def quoted_in(manual: str) -> set[str]:
    return set(re.findall(r"`(\w+)`", manual))


def undocumented(manual: str) -> list[str]:
    """It asks in the present scene."""
    def output_of(words: str) -> str:
        return subprocess.check_output(["profctl", *words.split()], encoding="utf-8")
    keys = {"metrics": set(re.findall(r"^# TYPE profd_(\w+)",
                                      output_of("status --format prometheus") +
                                      output_of("metrics"), re.MULTILINE))}
    for command in ANSWERS:
        answer = json.loads(output_of(f"{command} --format json"))
        keys[command] = {*answer, *answer["rows"][0]}
    return [f"{command}: the manual lacks `{key}`" for command, names in keys.items()
            for key in sorted(names - quoted_in(manual))]


def unknown_to(code: str, manual: str) -> list[str]:
    words = set(re.findall(r"\w+", code))
    return [f"the manual has `{word}`, and the code does not" for word in sorted(quoted_in(manual))
            if "_" in word.strip("_") and not {word, f"profd_{word}"} & words
            and not NOT_IN_CODE.fullmatch(word)]
