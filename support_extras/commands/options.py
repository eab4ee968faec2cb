"""What the full commands share: the options that choose a model, and extras that may be missing."""

import os
from argparse import ArgumentParser, Namespace
from dataclasses import replace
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


def add_flow_option(parser: ArgumentParser) -> None:
    about = "the shop's scripted flow, in which code picks the calls and composes the replies"
    parser.add_argument("--flow", action="store_true", help=about)


def model_from(options: Namespace, default: str | None = None) -> Model:
    name, flow = options.model or default, getattr(options, "flow", False)
    if flow and getattr(options, "domain", None):
        raise InputError("--flow is the built-in shop's scripted flow. Leave it out, or --domain.")
    if flow and name and not Model(name, dict).embedded:
        raise InputError(f"--flow is a scripted flow for the embedded model, and not for {name}.")
    model = open_model(
        name, dict(options.param), options.timeout, getattr(options, "threads", None)
    )
    return replace(model, agent="flow") if flow else model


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
