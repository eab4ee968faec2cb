"""What the extras add to `support-agent`: more sub-commands, and ticket files for `run`."""

from argparse import ArgumentParser, Namespace
from importlib import import_module
from pathlib import Path
from typing import Any

from agent.commands import Command, CommandLine
from agent.commands.options import positive, words
from agent.support.commands import add_shop_option
from tools.files import InputError


def add_commands(line: CommandLine) -> None:
    run = line.commands["run"]
    run.set_defaults(command=_later("commands.files", "run"))
    _add_files(run)
    run.add_argument("--jobs", type=positive, default=1, help="tickets at once (hosted models)")
    run.add_argument("--again", action="store_true", help="answer finished tickets again")

    about, shared = "run the guard alone", "text customer domain json"
    guard = line.add("guard", _later("commands.files", "guard"), about, shared)
    _add_files(guard)

    about, shared = "talk to it as a customer", "customer domain state model"
    chat = line.add("chat", _later("commands.chat"), about, shared)
    chat.set_defaults(chat=True)

    show = line.add("show", _later("commands.show"), "show a stored run", "state json")
    show.add_argument("id", nargs="?", help="a ticket's or a case's (default: the latest run)")
    show.add_argument("--file", type=Path, help="read this file of traces or of eval results")
    show.add_argument("--nth", type=positive, metavar="N", help="its Nth run, not the latest")
    show.add_argument("--html", type=Path, metavar="OUT", help="write a page that steps through it")

    shop = line.add("shop", _later("commands.shop"), "show the customers and orders to try")
    for sub in guard, chat, shop:
        add_shop_option(sub)

    line.add("doctor", _later("commands.doctor"), "check that the model can call a tool", "model")

    new = line.add("new", _later("starter"), "write a starter project of your own")
    new.add_argument("folder", type=Path, metavar="DIR", help="its name is the package's too")

    download = line.add("download", _later("engine.download"), "fetch the embedded model now")
    download.add_argument("--model", type=words, help="another of the embedded models")


def optional(module: str, function: str = "main") -> Any:
    """A function of the extras, which a fork may have deleted or not installed."""
    try:
        return getattr(import_module(f"support_extras.{module}"), function)
    except ModuleNotFoundError as error:
        missing = f"This needs {error.name}, which is not installed; see the README."
        raise InputError(missing) from None


def _later(module: str, function: str = "main") -> Command:
    """Imported only when it is run, so that every other command starts quickly."""

    def command(options: Namespace) -> int:
        return int(optional(module, function)(options))

    return command


def _add_files(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", type=Path, help="JSON, JSON Lines, CSV or .eml")
