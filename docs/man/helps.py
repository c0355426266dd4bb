"""Reads what profd and profctl say of themselves in --help, which comes from their own tables."""
import re
import subprocess
from dataclasses import dataclass, field

OPTION = re.compile(r"  (?:-(\w), )?--([\w-]+)(\[=\S+\]| [^\s]+)? +(\S.*)")
LIST = r"[a-z]\w*:?(?:(?:, | or )[a-z]\w*:?)*"
SEVERITIES = ["trace", "debug", "info", "warning", "error", "fatal"]


@dataclass
class Option:
    letter: str
    name: str
    value: str  # as --help names it; empty if it takes none, and in brackets if it is optional
    help: str
    choices: list[str] = field(default_factory=list)

    def needs_value(self) -> bool:
        return bool(self.value) and not self.value.startswith("[")


@dataclass
class Help:
    name: str
    usage: str
    summary: str
    options: list[Option]
    more: list[str]  # the paragraphs between the options and the examples
    examples: list[str]

    def words(self) -> str:
        return self.usage.partition("[OPTIONS]")[2].strip()


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def entries(paragraph: str) -> list[tuple[str, str]]:
    """The names and descriptions in a paragraph that has a heading and then two columns."""
    joined = re.sub(r"\n {4,}", " ", re.sub(r"\n {4,}takes ", "; takes ", paragraph))
    return re.findall(r"^  (\S+) +(\S.*)$", joined, re.MULTILINE)


def choices_of(option: Option, about: Help) -> list[str]:
    """The values that --help names for it, wherever it does."""
    lists = []
    if option.value == "LEVEL":
        lists = SEVERITIES
    elif option.value == "FORMAT":
        lists = [name for paragraph in about.more if paragraph.startswith("Formats:")
                 for name, _ in entries(paragraph)]
        lists = lists or re.findall(f"^{LIST}$", re.sub(r" \(.*?\)", "", option.help))
    elif option.value in ("KEY", "WHAT"):
        # An example's value may depend on its other flags, so examples are the last resort.
        for texts in ([about.summary], about.more, about.examples):
            prose = "; ".join(texts).replace("\n", " ")
            lists = lists or re.findall(rf"--{option.name} (?:takes? )?({LIST})", prose)
        lists += re.findall(rf"\b{option.name} (\w+(?:, \w+)* or \w+)$", option.help)
    return list(dict.fromkeys(word for each in lists for word in re.split(", | or ", each)))


def read_help(name: str, *command: str) -> Help:
    usage, summary, options, *more, examples = output_of(*command, "--help").strip().split("\n\n")
    about = Help(name, usage.removeprefix("Usage: "), " ".join(summary.split()), [], more,
                 [line.strip() for line in examples.splitlines()[1:]])
    for line in re.sub(r"\n {8,}", " ", options).splitlines()[1:]:
        if match := OPTION.fullmatch(line):
            letter, flag, value, meaning = match.groups("")
            about.options.append(Option(letter, flag, value.strip(), meaning))
        elif line.strip() != "--version, --help":
            raise ValueError(f"{name} --help has an option that cannot be read: {line}")
    for option in about.options:
        option.choices = choices_of(option, about)
    return about


def read_commands(profctl: str) -> list[Help]:
    overview = output_of(profctl, "--help").partition("\nExamples:")[0]
    return [read_help(name, profctl, name) for name, _ in entries(overview)]
