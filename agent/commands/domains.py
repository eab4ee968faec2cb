"""The domain that a command works on, which `--domain` loads from a user's file."""

import os
import sys
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path
from traceback import walk_tb
from types import ModuleType

from agent.domain import Domain
from tools.contracts import DOMAIN_ERRORS
from tools.files import InputError, reading
from tools.ledger import Ledger
from tools.ticket import Ticket


def add_domain_option(parser: ArgumentParser) -> None:
    default = os.environ.get("AGENT_DOMAIN") or None
    about = "a Python file that defines `domain`; AGENT_DOMAIN sets it too"
    parser.add_argument("--domain", type=Path, default=default, metavar="FILE.py", help=about)


def domain_from(options: Namespace) -> Domain:
    """The one in `--domain`, or else the project's own."""
    if options.domain:
        for name in getattr(options, "own_options", []):
            if getattr(options, name):
                raise InputError(f"--{name} is for the built-in domain. Leave it out, or --domain.")
        return load_domain(options.domain)
    domain: Domain = options.own_domain(options)
    return domain


def load_domain(path: Path) -> Domain:
    domain = getattr(run_file(path), "domain", None)
    if not isinstance(domain, Domain):
        raise InputError(f"{path} defines no `domain`. It needs: domain = Domain(name=..., ...)")
    with closing(Ledger()) as ledger:
        try:
            domain.tools_for(Ticket(body="Are the tools sound?"), ledger)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except DOMAIN_ERRORS:  # they may need a real sender, and each ticket checks them again
            pass
    return domain


def run_file(path: Path) -> ModuleType:
    with reading(path):
        source = path.read_bytes()
    module = ModuleType("_users_file")  # a private name: the file may well be called agent.py
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # pydantic looks a class's module up
    sys.path.append(str(path.resolve().parent))  # so that it can import the files beside it
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        problem = f"{path} cannot be loaded: {described(error, str(path))}"
        if isinstance(error, ImportError) or isinstance(getattr(error, "obj", None), ModuleType):
            problem += ". A file beside it cannot take an installed package's name, such as tools."
        raise InputError(problem) from None
    return module


def described(error: BaseException, file: str | None) -> str:
    """On one line, with no traceback, whose paths would end up in a result file."""
    lines = [line for f, line in walk_tb(error.__traceback__) if f.f_code.co_filename == file]
    where = f" at line {lines[-1]}" if lines else ""
    return f"{type(error).__name__}{where}: {' '.join(str(error).split())}"[:1000]
