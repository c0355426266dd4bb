"""The tables of commands and flags that the completion scripts start with."""
import shlex

from helps import Help, Option

FOLDERS = ("DIR", "FOLDER")


def kind_of(name_of_value: str) -> str:
    """What the completion scripts offer for it."""
    if "FILE" in name_of_value or name_of_value.startswith("BASE"):
        return "file"
    if "COMMAND" in name_of_value:
        return "command"
    return "folder" if name_of_value in FOLDERS else "zone" if "ZONE" in name_of_value else "none"


def kind_of_value(option: Option) -> str:
    return "zone" if option.name == "zone" else kind_of(option.value)


def flags_of(option: Option) -> list[str]:
    return [f"--{option.name}"] + ([f"-{option.letter}"] if option.letter else [])


def for_bash(daemon: Help, commands: list[Help]) -> str:
    """Keys are "COMMAND" for its flags, "COMMAND FLAG" for a value and "COMMAND words"."""
    table = {"commands": " ".join(about.name for about in commands)}
    for about in [daemon, *commands]:
        table[about.name] = " ".join(f"--{option.name}" for option in about.options) + " --help"
        table[f"{about.name} words"] = ":" + kind_of(about.words())
        for option in filter(Option.needs_value, about.options):
            for flag in flags_of(option):
                table[f"{about.name} {flag}"] = (" ".join(option.choices)
                                                 or ":" + kind_of_value(option))
    rows = "".join(f"    [{shlex.quote(key)}]={shlex.quote(text)}\n" for key, text in table.items())
    return f"declare -gA _profctl_table=(\n{rows})"


ZSH_ACTIONS = {"file": "_files", "folder": "_files -/", "zone": "_profctl_zones", "none": " "}


def zsh_text(text: str) -> str:
    return "".join("\\" + each if each in "\\[]:" else each for each in text)


def zsh_specifications(about: Help) -> list[str]:
    specifications = ["(- *)--help[show its flags and examples]"]
    for option in about.options:
        action = (f"({zsh_text(' '.join(option.choices))})" if option.choices
                  else ZSH_ACTIONS[kind_of_value(option)])
        value = f":{zsh_text(option.value)}:{action}" if option.needs_value() else ""
        for flag in flags_of(option):
            joint = "" if not value else "=" if flag.startswith("--") else "+"
            specifications.append(f"*{flag}{joint}[{zsh_text(option.help)}]{value}")
    kind = kind_of(about.words())
    if kind == "command":
        specifications += ["(-)1:command:_command_names -e", "*::arguments:_profctl_inner"]
    elif about.words():
        specifications.append(f"*:{zsh_text(about.words())}:{ZSH_ACTIONS[kind]}")
    return specifications


def for_zsh(daemon: Help, commands: list[Help]) -> str:
    """A function for each command's flags, and the list of commands."""
    functions = [f"_profctl_arguments_{about.name}() {{\n    _arguments -S "
                 + " \\\n        ".join(map(shlex.quote, zsh_specifications(about))) + "\n}\n"
                 for about in [daemon, *commands]]
    described = [shlex.quote(f"{about.name}:{about.summary.partition(';')[0].rstrip('.')}")
                 for about in commands]
    return "".join(functions) + "local -a subcommands=(\n    " + "\n    ".join(described) + "\n)"
