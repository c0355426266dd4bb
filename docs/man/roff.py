"""Turns the manual's Markdown, and --help, into man(7)."""
import re

from helps import Help, entries


def literal(text: str) -> str:
    for character, escape in {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "~": r"\(ti",
                              "^": r"\(ha", '"': r"\(dq"}.items():
        text = text.replace(character, escape)
    text = re.sub(r"[^\x00-\x7f]", lambda match: rf"\[u{ord(match[0]):04X}]", text)
    return re.sub(r"^\.", r"\\&.", text, flags=re.MULTILINE)


def prose(markdown: str) -> str:
    """Code and strong text are bold, and a link is its text."""
    text = re.sub(r"\[([^]]+)\]\([^)]+\)", r"\1", " ".join(markdown.split())).replace(r"\|", "|")
    pieces = re.split(r"`([^`]+)`|\*\*(.+?)\*\*", text)
    return "".join(rf"\fB{literal(piece)}\fR" if place % 3 else literal(piece)
                   for place, piece in enumerate(pieces) if piece)


def example(text: str) -> str:
    return f".PP\n.RS 4\n.EX\n{literal(text)}\n.EE\n.RE"


def item(tag: str, text: str) -> str:
    return f".TP\n{tag}\n{text}" if text else f".PP\n{tag}"


def table(block: str) -> str:
    """A terminal is too narrow for columns, so each row is a tagged paragraph."""
    titles, _, *rows = [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
                        for line in block.splitlines()]
    items = []
    for row in rows:
        (_, tag), *rest = [(title, cell) for title, cell in zip(titles, row) if cell]
        lines = [f"{title}: {cell}" if title and len(row) > 2 else cell for title, cell in rest]
        items.append(item(prose(tag), "\n.br\n".join(map(prose, lines))))
    return "\n".join(items)


def from_markdown(markdown: str) -> str:
    parts = []
    for place, piece in enumerate(re.split(r"^```\w*\n(.*?)\n```$", markdown, flags=re.M | re.S)):
        if place % 2:
            parts.append(example(piece))
            continue
        for block in filter(None, re.split(r"\n\n+", piece.strip("\n"))):
            if block.startswith("#"):
                parts.append(".SS " + prose(block.lstrip("# ")))
            elif block.startswith("|"):
                parts.append(table(block))
            elif block.startswith("    "):
                parts.append(example(re.sub(r"^    ", "", block, flags=re.M)))
            elif block.startswith("- "):
                parts += [".IP \\(bu 2\n" + prose(each) for each in f"\n{block}".split("\n- ")[1:]]
            else:
                parts.append(".PP\n" + prose(block))
    return "\n".join(parts)


def from_help(about: Help) -> str:
    parts = [".PP\n" + prose(about.summary)]
    for option in about.options:
        flags = (f"`-{option.letter}`, " if option.letter else "") + f"`--{option.name}`"
        value = literal((" " if option.needs_value() else "") + option.value)
        parts.append(item(prose(flags) + (rf"\fI{value}\fR" if value else ""), prose(option.help)))
    for paragraph in about.more:
        if paragraph.partition("\n")[0].endswith(":") and entries(paragraph):
            parts.append(".PP\n" + prose(paragraph.partition("\n")[0]))
            parts += [item(prose(f"`{name}`"), prose(text)) for name, text in entries(paragraph)]
        else:
            parts.append(".PP\n" + prose(paragraph))
    return "\n".join([*parts, example("\n".join(about.examples))])
