"""What every command shares: the options that choose a model, and errors as exit statuses."""

import getpass
import json
import os
import re
import sqlite3
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import Any

from agent.model import Model, ModelError, SetupError, open_model
from agent.terminal import warn
from guardrails.approval import Refused
from tools.files import InputError


def add_model_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        type=words,
        default=os.environ.get("AGENT_MODEL") or None,
        help="a model on the server in OPENAI_BASE_URL, or a .gguf file (default: AGENT_MODEL, "
        "or else the embedded model)",
    )
    parser.add_argument(
        "--param",
        action="append",
        default=[],
        type=parameter,
        metavar="NAME=VALUE",
        help="add a parameter to every request, such as temperature=0; may be repeated",
    )
    parser.add_argument(
        "--timeout",
        type=positive,
        default=60,
        metavar="SECONDS",
        help="how long each of three tries waits for a server (default: 60)",
    )
    parser.add_argument(
        "--threads",
        type=positive,
        default=os.environ.get("AGENT_THREADS") or None,
        metavar="N",
        help="for the embedded model (default: AGENT_THREADS, or else one a core)",
    )


def model_from(options: Namespace, default: str | None = None) -> Model:
    name = options.model or default
    return open_model(name, dict(options.param), options.timeout, options.threads)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"expected a whole number of 1 or more, got {text!r}")
    return int(text)


def words(text: str) -> str:
    if not text.strip() or re.search(r"[\ud800-\udfff]", text):  # how Python keeps a stray byte
        raise ArgumentTypeError(f"expected some UTF-8 text, got {text!r}")
    return text


def exit_status(command: Callable[[], int]) -> int:
    """Run a command. What a person can mend ends in a message, never in a traceback."""
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")  # a Windows pipe cannot take every character
    try:
        return command()
    except Refused as refusal:
        warn(f"refused: {refusal}")
        return 1
    except (SetupError, ModelError) as error:
        warn(f"error: {error}")
        return 1
    except BrokenPipeError:  # as in `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (InputError, OSError, sqlite3.Error) as error:
        warn(f"error: {error}")
        return 2
    except KeyboardInterrupt:
        warn("Interrupted. What was finished is kept.")
        return 130


def parameter(text: str) -> tuple[str, Any]:
    name, equals, value = words(text).partition("=")
    if not name or not equals or name in ("model", "messages", "tools", "stream"):
        raise ArgumentTypeError("expected NAME=VALUE, other than model, messages, tools or stream")
    try:
        return name, json.loads(value, parse_constant=str)  # NaN is no JSON
    except ValueError:
        return name, value


def login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        raise InputError("Say who decides: approve, deny and close take --by NAME.") from None
