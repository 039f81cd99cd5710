"""`preflight completion`: a completion script, written from the real parsers."""

from __future__ import annotations

import argparse
import re
import shlex
from collections.abc import Callable, Iterator

from msgspec import Struct

from preflight.cli.output import write


class _Flag(Struct, frozen=True):
    names: tuple[str, ...]
    about: str
    takes_value: bool
    # Where there are none, the value is completed as a file name.
    choices: tuple[str, ...]


class _Command(Struct, frozen=True):
    # Empty for the program itself.
    name: str
    about: str
    flags: tuple[_Flag, ...]
    # What its first argument may be.
    words: tuple[str, ...]
    takes_files: bool


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=list(_WRITERS), help="the shell to write it for")


def run(args: argparse.Namespace) -> int:
    from preflight.cli.main import build_parser

    commands = list(_commands(build_parser()))
    write("\n".join(_WRITERS[args.shell](commands)) + "\n", None)
    return 0


def _commands(
    parser: argparse.ArgumentParser, name: str = "", about: str = ""
) -> Iterator[_Command]:
    """The program, then its commands. A command's own subcommands lend it their flags."""
    actions = list(parser._actions)
    children: list[_Command] = []
    for action in parser._actions:
        if not isinstance(action, argparse._SubParsersAction):
            continue
        helps = {choice.dest: choice.help or "" for choice in action._choices_actions}
        for word, child in action.choices.items():
            if name:
                actions += child._actions
            else:
                children += _commands(child, word, helps.get(word, ""))
    actions = [action for action in actions if action.help != argparse.SUPPRESS]
    flags = {tuple(action.option_strings): action for action in actions if action.option_strings}
    positionals = [_choices(action) for action in actions if not action.option_strings]
    yield _Command(
        name,
        _one_line(about),
        tuple(
            _Flag(names, _one_line(action.help or ""), action.nargs != 0, _choices(action))
            for names, action in flags.items()
        ),
        positionals[0] if positionals else (),
        () in positionals,
    )
    yield from children


def _choices(action: argparse.Action) -> tuple[str, ...]:
    """`suggestions` is for arguments that take more than a fixed list, such as NAME[=FILE]."""
    offered = action.choices or getattr(action, "suggestions", ())
    # A function stands for a list that would slow every other command's start.
    return tuple(map(str, offered() if callable(offered) else offered))


def _one_line(text: str) -> str:
    return " ".join(text.replace("%%", "%").split())


def _bash(commands: list[_Command]) -> Iterator[str]:
    yield "_preflight() {"
    yield '  local word="${COMP_WORDS[COMP_CWORD]}" last="${COMP_WORDS[COMP_CWORD-1]}"'
    yield '  local command="" flags="" words=""'
    yield '  [ "$COMP_CWORD" -gt 1 ] && command="${COMP_WORDS[1]}"'
    yield '  case "$command" in'
    for command in commands:
        names = [name for flag in command.flags for name in flag.names]
        yield f"    {shlex.quote(command.name)})"
        yield f"      flags={shlex.quote(' '.join(names))}"
        yield '      case "$last" in'
        for flag in command.flags:
            if flag.takes_value:
                choices = shlex.quote(" ".join(flag.choices))
                yield f"        {'|'.join(flag.names)}) words={choices} ;;"
        first = shlex.quote(" ".join(command.words))
        yield f"        {command.name or '*'}) words={first} ;;"
        yield "      esac ;;"
    yield "  esac"
    yield '  case "$word" in -*) words="$flags" ;; esac'
    yield "  # shellcheck disable=SC2207"
    yield '  COMPREPLY=($(compgen -W "$words" -- "$word"))'
    yield "}"
    yield "complete -o default -F _preflight preflight"


def _zsh(commands: list[_Command]) -> Iterator[str]:
    program, *others = commands
    yield "#compdef preflight"
    yield "_preflight() {"
    yield "  if (( CURRENT == 2 )) && [[ $words[2] != -* ]]; then"
    yield f"    local -a names=({shlex.join(f'{c.name}:{c.about}' for c in others)})"
    yield "    _describe command names"
    yield "    return"
    yield "  fi"
    yield "  case $words[2] in"
    for command in others:
        yield f"    {command.name}) shift words; (( CURRENT-- ))"
        yield f"      _arguments {shlex.join(_zsh_specs(command))} ;;"
    yield f"    *) _arguments {shlex.join(_zsh_specs(program))} ;;"
    yield "  esac"
    yield "}"
    # Autoloaded from $fpath, the file is the function's body; sourced, it must register it.
    yield 'if [[ $funcstack[1] == _preflight ]]; then _preflight "$@"'
    yield "else compdef _preflight preflight; fi"


def _zsh_specs(command: _Command) -> Iterator[str]:
    for flag in command.flags:
        about = re.sub(r"[\[\]:\\]", r"\\\g<0>", flag.about)
        values = f"({' '.join(flag.choices)})" if flag.choices else "_files"
        for name in flag.names:
            yield f"*{name}[{about}]" + (f":value:{values}" if flag.takes_value else "")
    if command.words:
        yield f"1:name:({' '.join(command.words)})"
    if command.takes_files:
        yield "*:input:_files"


def _fish(commands: list[_Command]) -> Iterator[str]:
    for command in commands:
        when = f"__fish_seen_subcommand_from {command.name}"
        start = f"complete -c preflight -n '{when if command.name else '__fish_use_subcommand'}'"
        if command.name:
            about = _fish_quote(command.about)
            yield f"complete -c preflight -n __fish_use_subcommand -a {command.name} -d {about}"
        if command.name and command.words:
            words = " ".join(command.words)
            yield f"{start} -n 'not __fish_seen_subcommand_from {words}' -f -a '{words}'"
        if not command.takes_files:
            yield f"{start} -f"
        for flag in command.flags:
            names = (f"-l {n[2:]}" if n.startswith("--") else f"-s {n[1:]}" for n in flag.names)
            value = f" -x -a '{' '.join(flag.choices)}'" if flag.choices else " -r -F"
            value = value if flag.takes_value else ""
            yield f"{start} {' '.join(names)}{value} -d {_fish_quote(flag.about)}"


def _fish_quote(text: str) -> str:
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"


_WRITERS: dict[str, Callable[[list[_Command]], Iterator[str]]] = {
    "bash": _bash,
    "zsh": _zsh,
    "fish": _fish,
}
