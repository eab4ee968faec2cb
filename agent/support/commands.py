"""The shop on the command line, where it is the domain unless `--domain` names another."""

from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path

from agent.domain import Domain
from agent.support.domain import shop_domain


def add_shop_option(parser: ArgumentParser) -> None:
    about = "a shop file (default: the built-in shop)"
    parser.add_argument("--shop", type=Path, metavar="FILE", help=about)
    parser.set_defaults(own_options=["shop"])


def shop_from(options: Namespace) -> Domain:
    return shop_domain(file=getattr(options, "shop", None), chat=getattr(options, "chat", False))


def has_extras() -> bool:
    spec = find_spec("support_extras")
    return bool(spec and spec.origin)  # a deleted folder's __pycache__ has no origin
