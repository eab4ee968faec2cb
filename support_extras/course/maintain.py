"""Keeps the lessons true: `python -m parts.maintain refresh [PAGE...]` or `record N`."""

import ast
import io
import os
import re
import shlex
import signal
from contextlib import chdir, redirect_stdout
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent
from unittest.mock import patch

from rich.text import Text

from agent.model import open_model
from agent.model.seam import DEFAULT_MODEL
from agent.terminal import console, say
from support_extras.course.cli import find_part
from support_extras.course.course import ROOT, Part, all_parts
from support_extras.course.picture import draw
from support_extras.course.program import ProgramDemo
from support_extras.course.server.replay import Replay
from tools.files import InputError

COMMANDS = {
    "support-course": "support_extras.course.cli",
    "support-eval": "eval.__main__",
    "support-agent": "agent.__main__",
}
COLUMNS = 100
PICTURE = ROOT / "docs" / "run.svg"
MARKER = re.compile(r"^<!-- (quote|output): (.+) -->$", re.MULTILINE)
_BLOCK = re.compile(MARKER.pattern + r"\n```\w*\n((?:.*\n)*?)```$", re.MULTILINE)


def pages() -> list[Path]:
    lessons = [part.lesson for part in all_parts().values()]
    return [*lessons, *ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]


def refreshed(page: str) -> str:
    """The page, with every marked block as its source has it now."""
    if len(_BLOCK.findall(page)) != len(MARKER.findall(page)):
        raise InputError("A marker has no fenced block on the very next line.")

    def fill(block: re.Match[str]) -> str:
        source, *bounds = block[2].split(" | ")
        text = quote(source) if block[1] == "quote" else output(source)
        lines = _between([line.rstrip() for line in text.splitlines()], bounds, source)
        opening = block.string[block.start() : block.start(3)]
        return opening + dedent("\n".join(lines)).strip("\n") + "\n```"

    return _BLOCK.sub(fill, page)


def quote(source: str) -> str:
    """A whole file, or with FILE:NAME one function, class, method or constant, or several."""
    file, _, dotted = source.partition(":")
    if " " in dotted:
        return "\n\n\n".join(quote(f"{file}:{name}") for name in dotted.split())
    text = (ROOT / file).read_text(encoding="utf-8")
    if not dotted:
        return text
    nodes = ast.parse(text).body
    for name in dotted.split("."):
        node = next((n for n in nodes if name == _name(n)), None)
        if node is None:
            raise InputError(f"{file} defines no {dotted}.")
        nodes = getattr(node, "body", [])
    assert node is not None
    first = min(n.lineno for n in [node, *getattr(node, "decorator_list", [])])
    return "\n".join(text.splitlines()[first - 1 : node.end_lineno])


def output(commands: str) -> str:
    """What the last of these commands prints, run in an empty folder with no model named."""
    return Text.from_ansi(_coloured_output(commands)).plain


@cache
def _coloured_output(commands: str) -> str:
    kept = {k: v for k, v in os.environ.items() if k not in ("AGENT_MODEL", "NO_COLOR")}
    terminal = {"COLUMNS": str(COLUMNS), "TTY_COMPATIBLE": "1", "TERM": "xterm"}
    settings = patch.dict(os.environ, kept | terminal, clear=True)
    with TemporaryDirectory() as folder, chdir(folder), settings:
        for command in commands.split(" && "):
            program, *words = shlex.split(command)
            if program not in COMMANDS:
                raise InputError(f"{command}: only {', '.join(COMMANDS)} can be run.")
            console.cache_clear()  # it remembers the terminal's width and colours
            with redirect_stdout(io.StringIO()) as printed:
                status = import_module(COMMANDS[program]).main(words)
            console.cache_clear()
            if status and not (status == 1 and words[:1] == ["check"]):
                raise InputError(f"`{command}` ended with status {status}.")
    return printed.getvalue().replace(f"course-work{os.sep}", "course-work/")


def picture() -> str:
    """The README's picture: one run out of demo 5."""
    command = "support-course demo 5 --solution"
    lines = list(Text.from_ansi(_coloured_output(command)).split())
    plain = [line.plain for line in lines]
    shown = _between(plain, ["--- A refund", ": done"], command)
    first = plain.index(shown[0])
    return draw(lines[first : first + len(shown)], f"{command}  ({DEFAULT_MODEL}, replayed)")


def _name(node: ast.stmt) -> str | None:
    target = node.targets[0] if isinstance(node, ast.Assign) else getattr(node, "target", node)
    return getattr(target, "id", None) or getattr(target, "name", None)


def _between(lines: list[str], bounds: list[str], source: str) -> list[str]:
    """From the line that holds the first bound to the one that holds the second, or to a gap."""
    if not bounds:
        return lines

    def find(text: str, start: int) -> int:
        for number in range(start, len(lines)):
            if text in lines[number]:
                return number
        raise InputError(f"{source}: no line holds {text!r}.")

    first = find(bounds[0], 0)
    end = find(bounds[1], first) + 1 if bounds[1:] else [*lines, ""].index("", first)
    return lines[first:end]


def refresh(paths: list[Path]) -> int:
    for path in paths or pages():
        old = path.read_text(encoding="utf-8")
        try:
            new = refreshed(old)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        if new != old:
            path.write_text(new, encoding="utf-8", newline="\n")
            say(f"Changed {path}. Read it: does the prose still fit?")
    if not paths:
        PICTURE.write_text(picture(), encoding="utf-8", newline="\n")
    return 0


def record(part: Part) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # keep what was recorded so far
    replay, failed = Replay(open_model()), True
    # Parts 1 to 7 share a recording. Each demo may be run before its part is built, or after.
    parts = [part for part in all_parts().values() if part.grows] if part.grows else [part]
    try:
        runs = [(part, by) for part in parts for by in parts if by.number >= part.number - 1]
        failed = any([ProgramDemo(part, by.solution, replay).run() for part, by in runs])
    finally:
        replay.save("recordings" if part.grows else part.folder.name, keep_unused=failed)
    return int(failed)


def main(words: list[str]) -> int:
    match words:
        case ["refresh", *paths]:
            return refresh(list(map(Path, paths)))
        case ["record", number]:
            return record(find_part(number))
    raise InputError("Give `refresh [PAGE...]` or `record N`. See CONTRIBUTING.md.")
