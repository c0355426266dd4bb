"""Checks that the pages, headings, commands and flags that a text names are there."""
import re
from pathlib import Path

from examples import prose_of

# Flags that no --help lists: its own, and pkg-config's.
OTHER_FLAGS = {"--help", "--static"}


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose_of(page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_there(folder: Path, link: str) -> bool:
    path, _, anchor = link.partition("#")
    return (folder / path).is_file() and (not anchor or anchor in anchors_of(folder / path))


def broken_links(page: Path) -> list[str]:
    links = re.findall(r"\]\((?!https:)([^)]+)\)", prose_of(page.read_text("utf-8")))
    return [f"{page.name}: nothing is at {link}" for link in links
            if not is_there(page.parent, page.name + link if link.startswith("#") else link)]


def broken_mentions(file: Path, source: Path) -> list[str]:
    """Code, units and tests name a page as docs/PAGE.md."""
    links = re.findall(rb"\bdocs/[\w/]+\.md(?:#[\w-]+)?", file.read_bytes())
    return [f"{file}: nothing is at {link}" for link in map(bytes.decode, links)
            if file != Path(__file__).resolve() and not is_there(source, link)]


def unknown_words(page: Path, helps: dict[str, str]) -> list[str]:
    """Commands and flags in running text, which need not be whole enough to run."""
    problems = []
    for quoted in re.findall(r"`([^`]+)`", prose_of(page.read_text("utf-8"))):
        words = quoted.split()
        words = words[:words.index("--", 1)] if "--" in words[1:] else words
        if words[0] == "profctl" and len(words) > 1 and words[1].isalpha() and words[1].islower():
            known = helps.get(f"profctl {words[1]}")
        elif words[0] == "profd" or words[0].startswith("--"):
            known = "\n".join(helps.values())
        elif f"profctl {words[0]}" in helps:
            known = helps[f"profctl {words[0]}"]
        else:
            continue
        flags = set(re.findall(r"(?:^| )(--[a-z][\w-]*)", " ".join(words))) - OTHER_FLAGS
        if known is None or not flags <= set(re.findall(r"--[\w-]+", known)):
            problems.append(f"{page.name}: --help does not know `{quoted}`")
    return problems
