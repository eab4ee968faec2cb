"""`support-eval`, or `python -m eval`: the command line, the shop's suites, and any extras."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from agent.commands.options import exit_status
from agent.domain import Domain
from agent.support.commands import add_shop_option, has_extras, shop_from
from eval import command
from eval.built_in import SUITES, unless_recording_over


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    parser = command.parser("support-eval", _shop, _recordings)
    parser.add_argument("--suite", choices=SUITES, default="core", help="which of the shop's cases")
    add_shop_option(parser)
    if has_extras():
        from support_extras.evals.cli import add_options, sub_command

        if other := sub_command(words):
            return exit_status(other)
        add_options(parser)
    return command.main(parser, words)


def _shop(options: Namespace) -> Domain:
    return replace(shop_from(options), cases=SUITES[options.suite].cases)


def _recordings(options: Namespace) -> Path:
    return unless_recording_over(SUITES[options.suite].recordings, options)


if __name__ == "__main__":
    raise SystemExit(main())
