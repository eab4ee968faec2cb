"""What the full commands share: the options that choose a model, and extras that may be missing."""

import os
from argparse import ArgumentParser, Namespace
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from agent.model import open_model
from agent.model.seam import Model
from agent.options import add_request_options, positive, words
from tools.files import InputError


def add_model_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        type=words,
        default=os.environ.get("AGENT_MODEL") or None,
        help="a model on the server in OPENAI_BASE_URL, or a .gguf file (default: AGENT_MODEL, "
        "or else the embedded model)",
    )
    add_request_options(parser)
    parser.add_argument(
        "--threads",
        type=positive,
        default=os.environ.get("AGENT_THREADS") or None,
        metavar="N",
        help="for the embedded model (default: AGENT_THREADS, or else one a core)",
    )


def model_from(options: Namespace, default: str | None = None) -> Model:
    return open_model(
        options.model or default,
        dict(options.param),
        options.timeout,
        getattr(options, "threads", None),
    )


def installed(package: str) -> bool:
    """Whether a folder of the extras is still there. Nothing in it is imported."""
    spec = find_spec(package)
    return bool(spec and spec.origin)  # a deleted folder's __pycache__ has no origin


def optional(module: str, function: str = "main") -> Any:
    """A function of the extras, which a fork may have deleted or not installed."""
    try:
        return getattr(import_module(module), function)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs {error.name}, which is not installed; see the README."
        ) from None
