"""Finds the examples in a page of Markdown, and in a program's --help."""
import re
from dataclasses import dataclass, field

BLOCK = re.compile(r"^```(?P<language>\w*)\n(?P<fenced>(?s:.*?))^```$"
                   r"|(?<=\n\n)(?P<indented>(?:    .*\n)+)", re.MULTILINE)


@dataclass
class Example:
    place: str
    language: str  # "sh" for one command
    text: str
    shown: list[str] = field(default_factory=list)  # the output, after a command with "$ "


def commands_of(place: str, block: str) -> list[Example]:
    lines = [line for line in block.replace("\\\n", "").splitlines() if line.strip()]
    if not lines[0].startswith("$ "):
        return [Example(place, "sh", command.strip()) for line in lines
                for command in re.split(r"(?<= &) ", re.sub(r"(^|\s+)# .*", "", line)) if command]
    examples: list[Example] = []
    for line in lines:
        if line.startswith("$ "):
            examples.append(Example(place, "sh", line[2:]))
        else:
            examples[-1].shown.append(line)
    return examples


def in_page(name: str, page: str) -> list[Example]:
    """An indented block is shell commands. A fenced one names its language."""
    examples: list[Example] = []
    for block in BLOCK.finditer(page):
        place = f"{name}:{page.count(chr(10), 0, block.start()) + 1}"
        if block["indented"]:
            examples += commands_of(place, re.sub(r"^    ", "", block["indented"], flags=re.M))
        elif block["language"] == "sh":
            examples += commands_of(place, block["fenced"])
        else:
            examples.append(Example(place, block["language"], block["fenced"]))
    return examples


def in_help(name: str, text: str) -> list[Example]:
    return commands_of(name, text.partition("\nExamples:\n")[2])


def prose_of(page: str) -> str:
    return BLOCK.sub("", page)


def headings_of(lines: list[str]) -> list[str]:
    """The column titles of the first table: its first line that has no small letter."""
    for line in lines:
        titles = re.split(r"\s{2,}", line.strip())
        if len(titles) > 1 and line.isupper():
            return titles
    return []
