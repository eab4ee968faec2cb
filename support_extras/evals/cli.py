"""What the extras add to `support-eval`: result files, jobs, other agents and sub-commands."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from agent.commands.options import positive
from eval.command import suite_from
from eval.runner import Result
from support_extras.commands import optional
from support_extras.evals.plan import plan, shop_hash
from support_extras.evals.results import run_and_show
from tools.files import InputError

SUB_COMMANDS = {  # each module has a `main(argv)`
    "report": "reliability.report",
    "compare": "reliability.compare",
    "experiment": "reliability.experiment",
    "chat": "conversations.cli",
    "tau": "tau.cli",
    "gaia": "planning.gaia.cli",
}


def sub_command(words: list[str]) -> Callable[[], int] | None:
    if words and words[0] in SUB_COMMANDS:
        return lambda: optional(SUB_COMMANDS[words[0]])(words[1:])
    return None


def add_options(parser: ArgumentParser) -> None:
    parser.epilog = f"Sub-commands, each with a --help of its own: {', '.join(SUB_COMMANDS)}"
    parser.set_defaults(evaluate=evaluate)
    add = parser.add_argument
    add("--jobs", type=positive, default=1, metavar="N", help="cases at once (hosted models)")
    add("--out", type=Path, metavar="FILE", help="store the results here, or resume them")
    add("--agent", metavar="FILE.py:function", help="grade function(ticket, tools)")
    add("--guard", action="store_true", help="put the guard in front of --agent")


def evaluate(options: Namespace) -> list[Result]:
    if options.agent:
        return list(optional("reliability.outside", "evaluate")(options))
    if options.guard:
        raise InputError("--guard goes with --agent. The built-in agent always has the guard.")
    suite = suite_from(options)
    model = suite.replies.model
    manifest = plan(
        model.sampled(0) if options.trials > 1 else model,
        suite.domain,
        suite.cases,
        shop_hash="" if options.domain else shop_hash(options.shop),
        source="recordings" if suite.replies.replays else "live",
        trials=options.trials,
        jobs=1 if model.embedded else options.jobs,
    )
    return run_and_show(suite.run_one, manifest, options.out)
